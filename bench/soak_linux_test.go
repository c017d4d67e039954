package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The scripts stand in for capsplit, and are called as "-q -r - -o DIRECTORY".
func TestEveryByteMustBeWritten(t *testing.T) {
	for script, want := range map[string]string{
		`cat > "$5/all.pcap"`:                     "",
		`head -c -1 > "$5/all.pcap"`:              "bytes of packets and wrote",
		`cat > /dev/null; echo full >&2; exit 1 `: "exit status 1 full",
	} {
		directory := t.TempDir()
		o := soakOptions{Capsplit: filepath.Join(directory, "fake"), Directory: filepath.Join(directory, "out"), Duration: 100 * time.Millisecond, BytesPerSecond: 1e6}
		if err := os.WriteFile(o.Capsplit, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		soak, err := runSoak(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		if soak.Packets == 0 || !strings.Contains(soak.Failure, want) || (want == "") != (soak.Failure == "") {
			t.Errorf("%s: got %v, want the failure %q", script, soak, want)
		}
		if left, _ := os.ReadDir(o.Directory); len(left) > 0 {
			t.Errorf("%s: output is left", script)
		}
	}
}
