//go:build !race

package main

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// A pause lets a stream's packets be flushed before the output fails.
func TestAnOutputThatFailsAfterAFlushCountsNothingAsWritten(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Sample()))
	for _, options := range []string{"-y npy --first-bytes 1000", "--archive x.capz"} {
		command := exec.Command("sh", "-c", `(cat "$0"; sleep 0.5) | (ulimit -f 1; capsplit --flush 50ms `+options+` > /dev/null)`, input)
		command.Dir = t.TempDir()
		messages, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != int(failed) || !bytes.Contains(messages, []byte("read: 0 written")) {
			t.Errorf("%s: %v: %s", options, command.ProcessState, messages)
		}
	}
}
