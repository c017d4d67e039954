package main

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/fsys/faults"
	"github.com/capsplit/capsplit/internal/testcap"
)

// TestFaultSweep fails the first, second, … last open, write and close of a run.
func TestFaultSweep(t *testing.T) {
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(1, 6000, 3)))
	injector := faults.Inject(t)
	for _, options := range []string{"-o DIR", "-o DIR -p 1", "-o DIR -y pcapng", "-o DIR --compress zstd", "-w DIR/one.pcap", "-w DIR/one.pcap.zst"} {
		dir := t.TempDir()
		args := []string{input, "-d"}
		for _, word := range strings.Fields(options) {
			args = append(args, strings.Replace(word, "DIR", dir, 1))
		}
		clean := func() tree {
			if got, messages := inProcess(t, args...); got != done {
				t.Fatalf("%s: status %d without a fault: %s", options, got, messages)
			}
			return decompressed(t, treeOf(t, dir))
		}
		want, struck := clean(), 0
		for _, kind := range []faults.Kind{faults.Open, faults.Write, faults.ShortWrite, faults.Close} {
			for n := 1; ; n++ {
				injector.Arm(kind, n)
				got, messages := inProcess(t, args...)
				if !injector.Disarm() {
					break
				}
				struck++
				left := treeOf(t, dir)
				if got != failed || !left.takeMarker() || !strings.Contains(messages, filepath.Base(dir)) || injector.Leaked() != 0 {
					t.Fatalf("%s, %s %d: status %d, %d files left open, no marker or no file named: %s", options, kind, n, got, injector.Leaked(), messages)
				}
				checkWholePrefixes(t, decompressed(t, left), want)
				if !clean().equals(want) {
					t.Fatalf("%s, %s %d: running again with -d gives other files", options, kind, n)
				}
			}
		}
		if struck < 5 {
			t.Errorf("%s: only %d faults struck", options, struck)
		}
	}
}

// checkWholePrefixes checks that each file is the start of what it should be, up to a whole packet.
func checkWholePrefixes(t *testing.T, got, want tree) {
	t.Helper()
	for name, data := range got {
		if _, err := testcap.Parse(data); err != nil || !bytes.HasPrefix(want[name], data) {
			t.Fatalf("%s does not end on a whole packet, or holds a wrong one (%v)", name, err)
		}
	}
}

func decompressed(t *testing.T, tr tree) tree {
	t.Helper()
	for name, data := range tr {
		if strings.HasSuffix(name, ".zst") {
			decoder, _ := zstd.NewReader(bytes.NewReader(data))
			var err error
			// Only a single file whose very ending could not be written may lack it.
			if tr[name], err = io.ReadAll(decoder); err != nil && name != "one.pcap.zst" {
				t.Fatalf("%s: %v", name, err)
			}
			decoder.Close()
		}
	}
	return tr
}
