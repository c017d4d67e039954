//go:build cgo && !race

package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// The race detector needs far more addresses than this test allows.
func TestALimitedAddressSpaceGetsOneArena(t *testing.T) {
	t.Parallel()
	capture, out := testcap.Pcap(describedPackets(smallCapture)), filepath.Join(t.TempDir(), "out.pcap")
	l := startProcess(t, exec.CommandContext(t.Context(), "sh", "-c", `ulimit -v 4000000 && exec capsplit -w "$0" --flush 100ms`, out))
	l.feed(t, capture)
	awaitContent(t, out, capture)
	environment := testcap.FileBytes(t, fmt.Sprintf("/proc/%d/environ", l.Process.Pid))
	if !bytes.Contains(environment, []byte("MALLOC_ARENA_MAX=")) {
		t.Error("the program did not start again with a limit on arenas")
	}
	l.in.Close()
	if l.Wait() != nil {
		t.Errorf("the run failed: %s", &l.messages)
	}
}
