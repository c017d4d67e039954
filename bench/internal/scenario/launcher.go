package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// Runtime is what runs a Windows program on another system.
type Runtime string

// The runtimes. Under Wine, SplitCap needs a .NET runtime in the Wine prefix.
const (
	Mono Runtime = "mono"
	Wine Runtime = "wine"
)

// runUnder changes how a Windows program is launched, or marks it absent.
// It always runs with the network off, because SplitCap contains code that makes an HTTP request.
func (tools *Tools) runUnder(ctx context.Context, under Runtime, t *Tool) {
	if t.Absent != "" || runtime.GOOS == "windows" {
		return
	}
	if err := tools.wrap(ctx, under, t); err != nil {
		t.Absent = err.Error()
	}
}

func (tools *Tools) wrap(ctx context.Context, under Runtime, t *Tool) error {
	version := firstLine(ctx, string(under), "--version")
	if version == "" {
		return fmt.Errorf("%s is not on PATH", under)
	}
	if err := offline(ctx, "true").Run(); err != nil {
		return fmt.Errorf("unshare cannot turn the network off: %w", err)
	}
	launcher := []string{"mono"}
	if under == Wine {
		if err := tools.wine.start(ctx); err != nil {
			return err
		}
		launcher, t.translate = wineWords(), tools.wine.path
	}
	version, _, _ = strings.Cut(version, " (")
	t.Version += " under " + version
	t.launch = slices.Concat(offlineWords(), launcher, t.launch)
	return nil
}

func offlineWords() []string {
	if os.Geteuid() == 0 {
		return []string{"unshare", "-n"}
	}
	return []string{"unshare", "-n", "--map-current-user"}
}

func offline(ctx context.Context, words ...string) *exec.Cmd {
	words = append(offlineWords(), words...)
	return exec.CommandContext(ctx, words[0], words[1:]...)
}

func wineWords() []string { return []string{"env", "WINEDEBUG=-all", "wine"} }

// wine is a Wine server for the prefix that WINEPREFIX names. It stays up
// for the whole run, which keeps its start out of the timings.
type wine struct {
	started bool
	root    string // how Windows programs spell "/"
}

func (w *wine) start(ctx context.Context) error {
	if w.root != "" {
		return nil
	}
	// The server opens its programs' sockets, so it must be ours, with the network off.
	if err := offline(ctx, "wineserver", "-p").Run(); err != nil {
		return fmt.Errorf("starting a Wine server: %w; make the prefix with wineboot, and close the programs that use it", err)
	}
	w.started = true
	// The first program starts Wine's services. They would hold a pipe open, so it gets none.
	if err := offline(ctx, append(wineWords(), "cmd", "/c", "exit")...).Run(); err != nil {
		return fmt.Errorf("starting Wine: %w", err)
	}
	w.root = firstLine(ctx, slices.Concat(offlineWords(), wineWords(), []string{"winepath", "-w", "/"})...)
	if w.root == "" {
		return errors.New("winepath found no drive for /")
	}
	return nil
}

func (w *wine) path(absolute string) string {
	return strings.TrimSuffix(w.root, `\`) + strings.ReplaceAll(absolute, "/", `\`)
}

func (w *wine) stop() {
	if w.started {
		_ = offline(context.Background(), "wineserver", "-k").Run() // it may have ended already
	}
}
