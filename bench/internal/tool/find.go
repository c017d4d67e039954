package tool

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Names of the tools that scenarios ask for.
const (
	Capsplit = "capsplit"
	Floor    = "floor" // not a program: see host.Floor
	Tcpdump  = "tcpdump"
	Copy     = "cp"
	Zstd     = "zstd"
	Pigz     = "pigz"
	Tshark   = "tshark"
	Ngrep    = "ngrep"
	Chain    = "chain of tools" // a shell that has pcapfix and Wireshark's tools
	Cat      = "cat"
)

const splitCapName = "SplitCap"

type program struct {
	name        string
	file        string // what it is called on PATH
	versionFlag string // empty if it has none
	arguments   func(Job, Paths) Plan
}

func peers() []program {
	return []program{
		{splitCapName, "SplitCap.exe", "", splitCap},
		{"RSplitCap", "rsplitcap", "--version", rsplitCap},
		{"PcapSplitter", "PcapSplitter", "-v", pcapSplitter},
		{"pkt2flow", "pkt2flow", "", pkt2flow},
		{Tcpdump, Tcpdump, "--version", tcpdump},
		{"editcap", "editcap", "--version", editcap},
		{Tshark, Tshark, "--version", tshark},
	}
}

func yardsticks() []program {
	return []program{
		{Copy, Copy, "--version", cp}, {Zstd, Zstd, "--version", zstd}, {Cat, Cat, "--version", cat},
		// These take only jobs that are spelled out.
		{Pigz, Pigz, "--version", nil}, {Ngrep, Ngrep, "-V", nil}, {Chain, "sh", "", nil},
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

// Kit is all the tools of a run.
type Kit struct {
	Capsplit   *Tool
	Variants   []*Tool
	Peers      []*Tool
	Yardsticks []*Tool

	wine wine
}

// Find looks for the tools. One that is not there is absent, unless its path was given, which is an error.
// The caller must close the kit.
func Find(ctx context.Context, where Locations) (*Kit, error) {
	kit := new(Kit)
	var err error
	if kit.Capsplit, err = find(ctx, program{Capsplit, Capsplit, "--version", capsplit}, where.Capsplit); err != nil {
		return nil, err
	}
	for _, p := range peers() {
		peer, err := find(ctx, p, where.Peers[p.name])
		if err != nil {
			return nil, err
		}
		kit.Peers = append(kit.Peers, peer)
	}
	for _, p := range yardsticks() {
		yardstick, _ := find(ctx, p, "") // only a given path can be an error
		kit.Yardsticks = append(kit.Yardsticks, yardstick)
	}
	for _, link := range []string{"pcapfix", "editcap", "mergecap", "reordercap"} {
		if searchPath(link) == "" {
			kit.Named(Chain).Absent = link + " is not on PATH"
		}
	}
	if where.WindowsBuild != "" {
		variant, err := find(ctx, program{name: "capsplit.exe", arguments: capsplit}, where.WindowsBuild)
		if err != nil {
			return nil, err
		}
		kit.runUnder(ctx, Wine, variant)
		kit.Variants = append(kit.Variants, variant)
	}
	kit.runUnder(ctx, where.Runtime, kit.Named(splitCapName))
	return kit, nil
}

// All returns every tool, capsplit first.
func (k *Kit) All() []*Tool {
	all := append([]*Tool{k.Capsplit}, k.Variants...)
	return append(append(all, k.Peers...), k.Yardsticks...)
}

// Named returns a tool, or nil.
func (k *Kit) Named(name string) *Tool {
	for _, t := range k.All() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Close stops the Wine server, if the kit started one.
func (k *Kit) Close() { k.wine.stop() }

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

// digest identifies a program that does not tell its version.
func digest(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return "unknown"
	}
	return fmt.Sprintf("SHA-256 %.8x…", sha256.Sum256(data))
}
