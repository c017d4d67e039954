package scenario

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Names of the tools that scenarios ask for.
const (
	capsplitName = "capsplit"
	floorName    = "floor" // not a program: see host.Floor
	tcpdumpName  = "tcpdump"
	cpName       = "cp"
	zstdName     = "zstd"
	tsharkName   = "tshark"
	shellName    = "sh"
	pythonName   = "python3"
	payloadsName = "payloads" // bench/internal/payloads
	catName      = "cat"
)

const splitCapName = "SplitCap"

// A program describes how to find a tool, and how to give it a job.
type program struct {
	name        string
	file        string // what it is called on PATH
	versionFlag string // empty if it has none
	arguments   func(Job, Paths) Plan
}

func peers() []program {
	return []program{
		{splitCapName, "SplitCap.exe", "", splitCapPlan},
		{"RSplitCap", "rsplitcap", "--version", rsplitCapPlan},
		{"PcapSplitter", "PcapSplitter", "-v", pcapSplitterPlan},
		{"pkt2flow", "pkt2flow", "", pkt2flowPlan},
		{tcpdumpName, tcpdumpName, "--version", tcpdumpPlan},
		{"editcap", "editcap", "--version", editcapPlan},
		{tsharkName, tsharkName, "--version", tsharkPlan},
	}
}

func yardsticks() []program {
	return []program{
		{cpName, cpName, "--version", cpPlan}, {zstdName, zstdName, "--version", zstdPlan}, {catName, catName, "--version", catPlan},
	}
}

// scripted lists the tools that only a job's Script runs.
func scripted() (all []program) {
	for name, versionFlag := range map[string]string{
		shellName: "", pythonName: "--version", "mergecap": "--version", "reordercap": "--version", "pcapfix": "-h", "traceanon": "",
		"nfpcapd": "-V", "nfdump": "-V", "tcpflow": "--version", "ngrep": "-V",
		"igzip": "--version", "pigz": "--version", "xz": "--version", "lbzip2": "--version",
	} {
		all = append(all, program{name: name, file: name, versionFlag: versionFlag})
	}
	return slices.SortedFunc(slices.Values(all), func(a, b program) int { return strings.Compare(a.name, b.name) })
}

// PeerNames returns the names of the peers that the harness can run.
func PeerNames() (names []string) {
	for _, p := range peers() {
		names = append(names, p.name)
	}
	return names
}

// Locations says where the tools are.
type Locations struct {
	Capsplit     string
	WindowsBuild string            // capsplit.exe, to run under Wine, or empty
	Peers        map[string]string // by name; one that is not here is looked for on PATH
	Dotnet       string            // dotnet.exe, to run SplitCap on under Wine; without it, Mono runs SplitCap
	Python       string            // if empty, it is looked for on PATH
	Payloads     string            // the built bench/internal/payloads, or empty if no scenario runs it
	Scratch      string            // an existing directory for the files that tools need
}

// Tools holds all the tools of a run. They do not change once they are found.
type Tools struct {
	Capsplit   *Tool
	Variants   []*Tool
	Peers      []*Tool
	Yardsticks []*Tool

	wine wine
}

// FindTools looks for the tools. One that is missing is marked absent, but is an error
// if its path was given. The caller must close the result.
func FindTools(ctx context.Context, where Locations) (*Tools, error) {
	tools := new(Tools)
	var err error
	if tools.Capsplit, err = find(ctx, program{capsplitName, capsplitName, "--version", capsplitPlan}, where.Capsplit); err != nil {
		return nil, err
	}
	for _, p := range peers() {
		peer, err := find(ctx, p, where.Peers[p.name])
		if err != nil {
			return nil, err
		}
		tools.Peers = append(tools.Peers, peer)
	}
	given := map[string]string{pythonName: where.Python, payloadsName: where.Payloads}
	others := slices.Concat(yardsticks(), scripted())
	if where.Payloads != "" {
		others = append(others, program{name: payloadsName})
	}
	for _, p := range others {
		yardstick, err := find(ctx, p, given[p.name])
		if err != nil {
			return nil, err
		}
		tools.Yardsticks = append(tools.Yardsticks, yardstick)
	}
	if python := tools.named(pythonName); python.Absent == "" && firstLine(ctx, python.Path, "-c", "import pandas; print(pandas.__version__)") == "" {
		python.Absent = "it lacks pandas; name another with --python"
	}
	if where.WindowsBuild != "" {
		variant, err := find(ctx, program{name: "capsplit.exe", arguments: capsplitPlan}, where.WindowsBuild)
		if err != nil {
			return nil, err
		}
		runOffline(ctx, variant, tools.wine.launch)
		tools.Variants = append(tools.Variants, variant)
	}
	if where.Dotnet == "" {
		runOffline(ctx, tools.named(splitCapName), underMono)
	} else {
		runOffline(ctx, tools.named(splitCapName), tools.wine.onDotnet(where.Dotnet, where.Scratch))
	}
	return tools, nil
}

// All returns every tool, capsplit first.
func (tools *Tools) All() []*Tool {
	all := append([]*Tool{tools.Capsplit}, tools.Variants...)
	return append(append(all, tools.Peers...), tools.Yardsticks...)
}

// named returns a tool, or nil.
func (tools *Tools) named(name string) *Tool {
	for _, t := range tools.All() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Close stops the Wine server, if one was started.
func (tools *Tools) Close() { tools.wine.stop() }

func find(ctx context.Context, p program, given string) (*Tool, error) {
	t := &Tool{Name: p.name, arguments: p.arguments}
	path := given
	if given == "" {
		path = searchPath(p.file)
		if path == "" {
			t.Absent = p.file + " is not on PATH"
			return t, nil
		}
	}
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for %s: %w", p.name, err)
	}
	t.Path, t.launch = path, []string{path}
	if p.versionFlag != "" {
		t.Version = firstLine(ctx, path, p.versionFlag)
	}
	if t.Version == "" {
		t.Version = digest(path)
	}
	return t, nil
}

// searchPath also finds a Windows program, which need not be marked executable.
func searchPath(name string) string {
	if path, err := exec.LookPath(name); err == nil || filepath.Ext(name) != ".exe" {
		return path
	}
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(directory, name)
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// firstLine returns the first line that a command prints, or nothing if it fails.
func firstLine(ctx context.Context, words ...string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	text, err := exec.CommandContext(ctx, words[0], words[1:]...).Output()
	if err != nil {
		return ""
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	return strings.TrimSpace(line)
}

// digest identifies a program that does not print its version.
func digest(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return "unknown"
	}
	return fmt.Sprintf("SHA-256 %.8x…", sha256.Sum256(data))
}
