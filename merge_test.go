package capsplit_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A selected session's ID needs the sessions of all earlier archives, which are read side by side.
func TestMergedArchivesGiveTheIDsOfAScanOrFail(t *testing.T) {
	packets, dir := testcap.Random(3, 24_000, 9000), t.TempDir()
	packets[len(packets)-1].Frame = testcap.UDP("10.250.0.1:7", "10.250.0.2:7", nil)
	var archives []string
	for part := range slices.Chunk(packets, 2000) {
		archives = append(archives, filepath.Join(dir, fmt.Sprint(len(archives), ".capz")))
		if _, err := capsplit.Files(savePackets(t, filepath.Join(dir, "in.pcap"), part)).Store(t.Context(), archives[len(archives)-1], capsplit.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	list := func(paths ...string) (rows string, read uint64, err error) {
		var out strings.Builder
		o := capsplit.Options{
			Merge: true, Ports: []string{"7"}, Format: "csv", Stdout: &out, Logger: slog.New(slog.DiscardHandler),
			Progress: func(_, _ int64, packets uint64) { read = max(read, packets) },
		}
		err = capsplit.Files(paths...).List(t.Context(), o)
		return out.String(), read, err
	}
	want, _, _ := list(savePackets(t, filepath.Join(dir, "in.pcap"), packets))
	if got, read, err := list(archives...); got != want || read > 0 || err != nil || !strings.Contains(got, "10.250.0.1") {
		t.Fatalf("got %q after reading %d packets, and %v; want %q", got, read, err, want)
	}

	whole, scans := testcap.FileBytes(t, archives[2]), 0
	for at := len(whole) - 1; at > len(whole)-60_000; at -= 3001 {
		damaged := slices.Clone(whole)
		damaged[at] ^= 1
		if err := os.WriteFile(archives[2], damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		got, read, err := list(archives...)
		if got != want && err == nil {
			t.Errorf("damage at byte %d gives %q", at, got)
		}
		scans += int(min(read, 1))
	}
	if scans == 0 {
		t.Error("no damage was met")
	}
}
