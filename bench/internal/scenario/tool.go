package scenario

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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
	pigzName     = "pigz"
	tsharkName   = "tshark"
	ngrepName    = "ngrep"
	chainName    = "chain of tools" // a shell that has pcapfix and Wireshark's tools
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
		// These take only jobs that have Words.
		{pigzName, pigzName, "--version", nil}, {ngrepName, ngrepName, "-V", nil}, {chainName, "sh", "", nil},
	}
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
	Runtime      Runtime           // for SplitCap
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
	for _, p := range yardsticks() {
		yardstick, _ := find(ctx, p, "") // only a given path can be an error
		tools.Yardsticks = append(tools.Yardsticks, yardstick)
	}
	for _, link := range []string{"pcapfix", "editcap", "mergecap", "reordercap"} {
		if searchPath(link) == "" {
			tools.named(chainName).Absent = link + " is not on PATH"
		}
	}
	if where.WindowsBuild != "" {
		variant, err := find(ctx, program{name: "capsplit.exe", arguments: capsplitPlan}, where.WindowsBuild)
		if err != nil {
			return nil, err
		}
		tools.runUnder(ctx, Wine, variant)
		tools.Variants = append(tools.Variants, variant)
	}
	tools.runUnder(ctx, where.Runtime, tools.named(splitCapName))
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

// Tool is an installed program.
type Tool struct {
	Name    string
	Path    string
	Version string
	Absent  string // why it cannot be run, or empty

	launch    []string            // the words that start it
	translate func(string) string // turns a path into one that it understands, or nil
	arguments func(Job, Paths) Plan
}

// Plan returns the command lines of a job. It reports false if the tool is absent or cannot do the job.
func (t *Tool) Plan(job Job, paths Paths) (Plan, bool) {
	if t.Absent != "" {
		return Plan{}, false
	}
	plan := Plan{Run: job.expand(paths)}
	if job.Words == nil {
		plan = t.arguments(job, paths)
	}
	if plan.Run == nil {
		return Plan{}, false
	}
	plan = Plan{t.command(plan.Prepare), t.command(plan.Run), t.command(plan.Unpack)}
	if job.Source == fromPipe {
		plan.Run = append([]string{"sh", "-c", `cat "$0" | "$@"`, paths.In}, plan.Run...)
	}
	if job.Status != 0 {
		plan.Run = append([]string{"sh", "-c", `"$@" || [ $? = "$0" ]`, strconv.Itoa(job.Status)}, plan.Run...)
	}
	return plan, true
}

func (t *Tool) command(arguments []string) []string {
	if arguments == nil {
		return nil
	}
	words := append([]string(nil), t.launch...)
	for _, word := range arguments {
		words = append(words, t.translatePath(word))
	}
	return words
}

// translatePath returns an argument as the tool must be given it: under Wine, an absolute path changes.
func (t *Tool) translatePath(word string) string {
	if t.translate != nil && filepath.IsAbs(word) {
		return t.translate(word)
	}
	return word
}
