//go:build !race

package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// The race detector needs far more addresses than this test allows.
func TestALimitedAddressSpaceIsEnough(t *testing.T) {
	t.Parallel()
	capture, out := testcap.Pcap(describedPackets(smallCapture)), filepath.Join(t.TempDir(), "out.pcap")
	l := startProcess(t, exec.CommandContext(t.Context(), "sh", "-c", `ulimit -v 4000000 && MALLOC_ARENA_MAX=1 exec capsplit -w "$0" --flush 100ms`, out))
	l.feed(t, capture)
	awaitContent(t, out, capture)
	l.in.Close()
	if l.Wait() != nil {
		t.Errorf("the run failed: %s", &l.messages)
	}
}
