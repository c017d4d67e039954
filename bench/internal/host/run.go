// Package host runs and measures commands, lists and writes files, and describes the
// machine. It has all of the benchmark's code that depends on the operating system.
//
// Memory, limits and cache control need Linux; elsewhere only times are measured.
// A Meter runs one command at a time.
package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ErrOvertime means that a command was stopped at its time limit.
var ErrOvertime = errors.New("stopped at the time limit")

// Limits confines a command. A zero field sets no limit.
type Limits struct {
	OpenFiles   int
	MemoryBytes int64
}

// Command is a command line and the conditions that it runs under.
type Command struct {
	Words   []string
	Stdout  string // a file for standard output, which is otherwise discarded
	Limits  Limits
	Timeout time.Duration
}

// Usage is what a command and its descendants used.
type Usage struct {
	Wall, CPU time.Duration
	PeakBytes int64
}

// Meter measures commands.
type Meter struct {
	Program   string // the built bench/internal/meter
	Directory string // where commands run, and where the meter keeps two small files
	// Cgroup is a control group that the user has set aside for the harness. With one,
	// a memory limit covers the page cache too; without, only the process's writable memory.
	Cgroup string
}

// Run runs a command to its end. A failure's error quotes the end of its standard error.
func (m Meter) Run(ctx context.Context, c Command) (usage Usage, err error) {
	data := c.Limits.MemoryBytes // the limit on writable memory, unless a control group sets one
	cgroup := ""
	if data != 0 && m.Cgroup != "" {
		if cgroup, err = makeCgroup(m.Cgroup, data); err != nil {
			return usage, err
		}
		defer os.Remove(cgroup)
		data = 0
	}
	usageFile := filepath.Join(m.Directory, "usage")
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	args := append([]string{usageFile, strconv.Itoa(c.Limits.OpenFiles), strconv.FormatInt(data, 10), cgroup}, c.Words...)
	treePeak, err := m.watch(exec.CommandContext(limited, m.Program, args...), c.Stdout)
	switch {
	case ctx.Err() != nil:
		return usage, ctx.Err()
	case err != nil && limited.Err() != nil:
		return Usage{Wall: c.Timeout, PeakBytes: treePeak}, ErrOvertime
	case err != nil:
		return usage, err
	}
	text, err := os.ReadFile(usageFile)
	if err != nil {
		return usage, err
	}
	_, err = fmt.Sscan(string(text), &usage.Wall, &usage.CPU, &usage.PeakBytes)
	usage.PeakBytes = max(usage.PeakBytes, treePeak)
	return usage, err
}

// watch runs the meter and returns the most memory that its descendants were seen to hold
// together. The kernel's own figure is exact, but covers only the largest process.
func (m Meter) watch(meter *exec.Cmd, stdout string) (peak int64, err error) {
	// Files, not pipes: draining a pipe would take CPU time from the tool.
	stderr, err := os.Create(filepath.Join(m.Directory, "stderr"))
	if err != nil {
		return 0, err
	}
	defer stderr.Close()
	meter.Dir, meter.Stderr = m.Directory, stderr
	meter.Env = append(os.Environ(), "TMPDIR="+m.Directory) // scratch files belong on the file system under test
	if stdout != "" {
		file, err := os.Create(stdout)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		meter.Stdout = file
	}
	cancelAsGroup(meter)
	if err := meter.Start(); err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- meter.Wait() }()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			peak = max(peak, descendantBytes(meter.Process.Pid))
		case err := <-done:
			if err != nil {
				err = errors.New(logTail(stderr, err))
			}
			return peak, err
		}
	}
}

// logTail returns the end of a log on one line, or else the error's text.
func logTail(log *os.File, otherwise error) string {
	const most = 400
	size, _ := log.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, most))
	n, _ := log.ReadAt(tail, size-int64(len(tail)))
	if n == 0 {
		return otherwise.Error()
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(tail[:n]), "")), " ")
}

// makeCgroup makes a control group of either version under parent, with a memory limit.
func makeCgroup(parent string, bytes int64) (string, error) {
	group, err := os.MkdirTemp(parent, "capsplit-bench-")
	if err != nil {
		return "", err
	}
	for _, name := range []string{"memory.max", "memory.limit_in_bytes"} {
		path := filepath.Join(group, name)
		if _, err := os.Stat(path); err == nil && os.WriteFile(path, []byte(strconv.FormatInt(bytes, 10)), 0) == nil {
			return group, nil
		}
	}
	return "", errors.Join(fmt.Errorf("%s gives its subgroups no memory limit: name a control group with the memory controller", parent), os.Remove(group))
}
