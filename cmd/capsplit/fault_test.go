package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/testcap"
)

// eachFault runs a command line with its first, second, … last file operation of each kind failing.
// It calls prepare before each run, and returns how many faults struck.
func eachFault(t *testing.T, injector *testcap.Injector, args []string, prepare func(), check func(fault string, got status, messages string)) (struck int) {
	t.Helper()
	for _, kind := range testcap.Faults {
		for n := 1; ; n++ {
			prepare()
			injector.Arm(kind, n)
			got, messages := inProcess(t, args...)
			if !injector.Disarm() {
				break
			}
			struck++
			if injector.Leaked() != 0 {
				t.Fatalf("%s %d: %d files are left open", kind, n, injector.Leaked())
			}
			check(fmt.Sprint(kind, " ", n), got, messages)
		}
	}
	return struck
}

func mustRun(t *testing.T, line string) {
	t.Helper()
	if got, messages := inProcess(t, strings.Fields(line)...); got != done {
		t.Fatalf("%s: status %d: %s", line, got, messages)
	}
}

// inNewDirectory moves to a directory with an empty out, and the captures in.pcap and old.pcap.
func inNewDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("out", 0o777),
		os.WriteFile("in.pcap", testcap.Pcap(testcap.Random(1, 6000, 3)), 0o666),
		os.WriteFile("old.pcap", testcap.Format{SnapLength: 100}.Pcap(testcap.Packets(testcap.Random(1, 6000, 3)[0].Frame[:60], testcap.UDP("10.9.9.1:1", "10.9.9.2:2", nil))), 0o666),
		os.WriteFile("list.txt", []byte("0.0.0.0/0\n"), 0o666))
	if err != nil {
		t.Fatal(err)
	}
}

func emptyOut(t *testing.T) {
	if err := errors.Join(os.RemoveAll("out"), os.Mkdir("out", 0o777)); err != nil {
		t.Fatal(err)
	}
}

func TestAFaultLeavesNewFilesReadableAndMarked(t *testing.T) {
	injector := testcap.InjectFaults(t)
	for _, options := range []string{"-o out", "-o out -p 1", "-o out -y pcapng", "-o out --compress zstd", "-w out/one.pcap", "-w out/one.pcap.zst"} {
		t.Run(options, func(t *testing.T) {
			inNewDirectory(t)
			line := "in.pcap -d " + options
			mustRun(t, line)
			want := decompressed(t, treeOf(t, "out"))
			struck := eachFault(t, injector, strings.Fields(line), func() { emptyOut(t) }, func(fault string, got status, messages string) {
				left := treeOf(t, "out")
				if got != failed || len(left) > 0 && !left.takeMarker() || !strings.Contains(messages, "out") {
					t.Fatalf("%s: status %d, no marker or no file named: %s", fault, got, messages)
				}
				checkWholePrefixes(t, decompressed(t, left), want)
				mustRun(t, line)
				if !decompressed(t, treeOf(t, "out")).equals(want) {
					t.Fatalf("%s: running again with -d gives other files", fault)
				}
			})
			if struck < 5 {
				t.Errorf("only %d faults struck", struck)
			}
		})
	}
}

func TestAFaultLeavesEarlierFilesAsTheyWere(t *testing.T) {
	injector := testcap.InjectFaults(t)
	for _, options := range []string{
		"IN -w out/one.pcap", "IN -w out/one.pcap --append", "IN -w out/one.pcapng.gz --append",
		"IN -o out --prefix p -d", "IN -o out --prefix p -d --subdirs -y L7", "IN -o out --prefix p --append",
		"IN -o out --prefix p --append -y pcapng --compress zstd", "IN -o out --prefix p -d -y npy --first-bytes 64",
		"IN --archive out/a.capz -d", "IN --bundle out/b.zip -d", "dataset IN -o out -d",
		"IN -w /dev/null --manifest out/m.csv", "IN -w /dev/null --summary out/s.json", "IN -w /dev/null --receipt out/r.json",
		"IN -w /dev/null --match list.txt --hits out/hits.csv",
	} {
		t.Run(options, func(t *testing.T) {
			inNewDirectory(t)
			options := strings.Replace(options, "/dev/null", os.DevNull, 1)
			mustRun(t, strings.Replace(options, "IN", "old.pcap", 1))
			want := treeOf(t, "out")
			restore := func() {
				if !treeOf(t, "out").equals(want) {
					emptyOut(t)
					want.write(t, "out")
				}
			}
			failures := 0
			eachFault(t, injector, strings.Fields(strings.Replace(options, "IN", "in.pcap", 1)), restore, func(fault string, got status, messages string) {
				// A summary and a receipt also tell of a run that failed.
				if got == done || strings.HasSuffix(options, ".json") && !strings.Contains(messages, ".json") {
					return
				}
				failures++
				left := treeOf(t, "out")
				delete(left, "a.capz.part") // the packets that were stored
				if !left.equals(want) {
					t.Fatalf("%s: the files are %v, were %v, or their content differs: %s", fault, slices.Sorted(maps.Keys(left)), slices.Sorted(maps.Keys(want)), messages)
				}
			})
			if failures < 4 {
				t.Errorf("only %d runs failed", failures)
			}
		})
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
			tr[name], err = io.ReadAll(decoder)
			if err != nil && name != "one.pcap.zst" {
				t.Fatalf("%s: %v", name, err)
			}
			decoder.Close()
		}
	}
	return tr
}
