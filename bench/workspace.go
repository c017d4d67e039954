package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/scenario"
)

const module = "github.com/capsplit/capsplit"

// workspace is the directories that a run makes for itself, and the programs that it builds.
type workspace struct {
	scratch, disk   string
	checkout        string
	capsplit, meter string
	payloads        string // empty if no scenario runs it
}

func newWorkspace(ctx context.Context, o options) (w *workspace, err error) {
	w = &workspace{capsplit: o.tools.Capsplit}
	defer func(made *workspace) {
		if err != nil {
			made.remove()
		}
	}(w)
	if w.scratch, err = makeTemporary(o.scratch); err != nil {
		return nil, fmt.Errorf("--scratch: %w", err)
	}
	if w.disk, err = makeTemporary(o.disk); err != nil {
		return nil, fmt.Errorf("--disk: %w", err)
	}
	// Programs go on the disk, since a tmpfs is often mounted noexec.
	if w.meter, err = build(ctx, "bench/internal/meter", w.disk); err != nil {
		return nil, err
	}
	checkout, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return nil, fmt.Errorf("finding the checkout: %w", err)
	}
	w.checkout = strings.TrimSpace(string(checkout))
	if slices.ContainsFunc(o.scenarios, scenario.Scenario.RunsPayloads) {
		if w.payloads, err = build(ctx, "bench/internal/payloads", w.disk); err != nil {
			return nil, err
		}
	}
	if w.capsplit == "" {
		w.capsplit, err = build(ctx, "cmd/capsplit", w.disk)
	}
	return w, err
}

func (w *workspace) remove() {
	for _, directory := range []string{w.scratch, w.disk} {
		if err := os.RemoveAll(directory); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
	}
}

func makeTemporary(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "capsplit-bench-")
}

// build compiles one of the module's commands as a release does, without cgo.
func build(ctx context.Context, command, directory string) (string, error) {
	path := filepath.Join(directory, filepath.Base(command))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	compiler := exec.CommandContext(ctx, "go", "build", "-o", path, module+"/"+command)
	compiler.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s, which needs Go and the checkout as the current directory: %w\n%s", command, err, output)
	}
	return path, nil
}
