package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A launcher changes a Windows program's command line, so that a runtime runs it.
type launcher func(context.Context, *Tool) error

// runOffline applies a launcher to a Windows program, or marks it absent.
// It always runs with the network off, because SplitCap contains code that makes an HTTP request.
func runOffline(ctx context.Context, t *Tool, launch launcher) {
	if t.Absent != "" || runtime.GOOS == "windows" {
		return
	}
	if err := offline(ctx, "true").Run(); err != nil {
		t.Absent = "unshare cannot turn the network off: " + err.Error()
	} else if err := launch(ctx, t); err != nil {
		t.Absent = err.Error()
	}
	t.launch = append(offlineWords(), t.launch...)
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

func underMono(ctx context.Context, t *Tool) error {
	version := versionNumber.FindString(firstLine(ctx, "mono", "--version"))
	if version == "" {
		return errors.New("mono is not on PATH, and --dotnet is not given")
	}
	t.Runtime, t.launch = "Mono "+version, []string{"mono", t.Path}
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

// launch runs a program that needs nothing but Windows.
func (w *wine) launch(ctx context.Context, t *Tool) error {
	version := versionNumber.FindString(firstLine(ctx, "wine", "--version"))
	if version == "" {
		return errors.New("wine is not on PATH")
	}
	t.Runtime, t.launch, t.translate = "Wine "+version, append(wineWords(), t.Path), w.path
	return w.start(ctx)
}

// runtimeConfig lets .NET Core run SplitCap, which was built for .NET Framework and so has no such file.
const runtimeConfig = `{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "3.1.0"}}}`

// onDotnet returns the launcher that runs a program on the Windows build of .NET Core 3.1. It writes a file into the directory.
func (w *wine) onDotnet(dotnet, directory string) launcher {
	return func(ctx context.Context, t *Tool) error {
		if err := w.launch(ctx, t); err != nil {
			return err
		}
		listed := firstLine(ctx, slices.Concat(offlineWords(), wineWords(), []string{dotnet, "--list-runtimes"})...)
		version := versionNumber.FindString(listed)
		if !strings.HasPrefix(version, "3.1.") {
			return fmt.Errorf("%s is not the Windows build of .NET Core 3.1, the version that runs under Wine", dotnet)
		}
		config := filepath.Join(directory, "runtimeconfig.json")
		t.Runtime += " with .NET Core " + version
		t.launch = append(wineWords(), dotnet, "exec", "--runtimeconfig", w.path(config), w.path(t.Path))
		t.launchFiles = []string{dotnet, config}
		return os.WriteFile(config, []byte(runtimeConfig), 0o600)
	}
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
