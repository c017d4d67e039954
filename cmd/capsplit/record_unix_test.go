//go:build unix

package main

import (
	"encoding/binary"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// numberedCapture has packets that end in their numbers, from this one on.
func numberedCapture(from, count int) []byte {
	packets := make([]testcap.Packet, count)
	for i := range packets {
		number := from + i
		frame := testcap.UDP("10.0.0.1:1000", "10.0.0.2:2000", binary.BigEndian.AppendUint64(make([]byte, 40), uint64(number)))
		packets[i] = testcap.Packet{Time: testcap.Start.Add(time.Duration(number) * 10 * time.Millisecond), Frame: frame}
	}
	return testcap.Pcap(packets)
}

func numbersIn(t *testing.T, store string) (numbers []uint64) {
	t.Helper()
	for _, frame := range testcap.Read(t, succeed(t, store, "-w", "-")).Frames() {
		numbers = append(numbers, binary.BigEndian.Uint64(frame[len(frame)-8:]))
	}
	return numbers
}

// startRecorder returns once a recorder has sealed another archive. Its input stays open.
func startRecorder(t *testing.T, store string, capture []byte) *exec.Cmd {
	t.Helper()
	sealed := func() int {
		paths, _ := filepath.Glob(filepath.Join(store, "*.capz"))
		return len(paths)
	}
	before, recorder := sealed(), exec.Command("capsplit", "record", store, "--rotate", "1s")
	feed, err := recorder.StdinPipe()
	if err == nil {
		err = recorder.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = feed.Write(capture) }() // it fails when the recorder dies
	eventually(t, "an archive is sealed", func() bool { return sealed() > before })
	return recorder
}

func TestAKilledRecorderLosesAndDoublesNothingThatCouldBeRead(t *testing.T) {
	const kills, perRun = 6, 5000
	store, random := t.TempDir(), rand.New(rand.NewPCG(1, 6))
	var readable []uint64
	for run := range kills {
		recorder := startRecorder(t, store, numberedCapture(run*perRun, perRun))
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		_ = recorder.Process.Kill()
		_ = recorder.Wait()
		now := numbersIn(t, store)
		if len(now) < len(readable) || !slices.Equal(now[:len(readable)], readable) || !slices.IsSorted(now) || len(slices.Compact(slices.Clone(now))) < len(now) {
			t.Fatalf("after kill %d there are %d packets, which do not go on from the %d before", run, len(now), len(readable))
		}
		readable = now
	}
	succeed(t, "record", store)
	succeed(t, "verify", store)
	if parts, _ := filepath.Glob(filepath.Join(store, "*.part")); len(parts) > 0 || !slices.Equal(numbersIn(t, store), readable) {
		t.Errorf("finishing has changed the packets, or left %v", parts)
	}
}

func TestASignalSealsTheOpenArchive(t *testing.T) {
	store := t.TempDir()
	recorder := startRecorder(t, store, numberedCapture(0, 150))
	_ = recorder.Process.Signal(syscall.SIGTERM)
	_ = recorder.Wait()
	parts, _ := filepath.Glob(filepath.Join(store, "*.part"))
	if status, packets := recorder.ProcessState.ExitCode(), len(numbersIn(t, store)); status != 143 || packets != 150 || len(parts) > 0 {
		t.Errorf("status %d, %d packets, and the parts %v", status, packets, parts)
	}
}
