package main

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/files"
)

// The statuses, as the tests spell them.
type status = job.ExitStatus

const (
	done       = job.ExitDone
	failed     = job.ExitFailed
	wrongUsage = job.ExitUsage
	damaged    = job.ExitDamaged
)

// inProcess runs a command line in the test's own process, where faults can be injected.
func inProcess(t *testing.T, args ...string) (status, string) {
	t.Helper()
	messages, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer messages.Close()
	got := run(context.Background(), append([]string{"capsplit"}, args...), messages)
	return got, string(testcap.FileBytes(t, messages.Name()))
}

// succeed runs the program as a process of its own, and returns its standard output.
func succeed(t *testing.T, args ...string) []byte {
	t.Helper()
	return output(t, exec.Command("capsplit", args...))
}

func output(t *testing.T, command *exec.Cmd) []byte {
	t.Helper()
	var messages bytes.Buffer
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command.Args, err, &messages)
	}
	return out
}

// A tree is the files of a directory, by name.
type tree map[string][]byte

func treeOf(t *testing.T, dir string) tree {
	t.Helper()
	found, err := readTree(dir)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func (tr tree) equals(other tree) bool { return maps.EqualFunc(tr, other, bytes.Equal) }

func (tr tree) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range tr {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// takeMarker removes the marker from the tree, and reports whether there was one.
func (tr tree) takeMarker() bool {
	names := slices.Collect(maps.Keys(tr))
	maps.DeleteFunc(tr, func(name string, _ []byte) bool { return files.IsMarker(name) })
	return len(tr) < len(names)
}

// eventually waits for another process to bring something about.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
