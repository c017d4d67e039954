//go:build unix

package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A crampedFile lies on a disk that has room for so many bytes of archives.
type crampedFile struct {
	fsys.File
	dir  string
	room int64
}

func (f crampedFile) Write(data []byte) (int, error) {
	room := f.room
	paths, _ := filepath.Glob(filepath.Join(f.dir, "0*"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			room -= info.Size()
		}
	}
	if room >= int64(len(data)) {
		return f.File.Write(data)
	}
	n, _ := f.File.Write(data[:max(room, 0)])
	return n, syscall.ENOSPC
}

func cramp(t *testing.T, dir string, room int64) (relieve func()) {
	adopt := fsys.Adopt
	fsys.Adopt = func(file *os.File) fsys.File { return crampedFile{adopt(file), dir, room} }
	relieve = func() { fsys.Adopt = adopt }
	t.Cleanup(relieve)
	return relieve
}

func TestAFullDiskIsMetByPruningIfKeepHasASize(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 3000)
	relieve := cramp(t, dir, 60<<10)
	said := record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute, KeepBytes: 1 << 30})
	relieve()
	kept := packetsOf(t, dir)
	if checkPackets(t, kept, packets[len(packets)-len(kept):]); len(kept) == len(packets) || len(kept) < 300 || !said.has("the disk is full") {
		t.Errorf("%d packets are kept, and it said: %s", len(kept), said.text.String())
	}
	must(t, capsplit.Files(dir).Verify(t.Context(), capsplit.Options{}))
}

func TestAFullDiskIsOtherwiseAnErrorThatLosesNothingWritten(t *testing.T) {
	packets := ticks(epoch, time.Second, 1200)
	for room := int64(0); room < 12<<10; room += 1301 {
		dir, ro := t.TempDir(), capsplit.RecordOptions{RotateTime: time.Minute, KeepTime: day}
		relieve := cramp(t, dir, room)
		summary, err := inMemory(testcap.Pcap(packets)).Record(t.Context(), dir, ro, capsplit.Options{})
		if relieve(); !errors.Is(err, syscall.ENOSPC) || summary.Read != summary.Written+summary.Unconfirmed || summary.ExitStatus != 1 {
			t.Fatalf("with %d bytes: %v, and %v", room, err, summary)
		}
		_, err = capsplit.Files().Record(t.Context(), dir, ro, capsplit.Options{})
		if must(t, err); uint64(len(packetsOf(t, dir))) != summary.Written {
			t.Errorf("with %d bytes the store has %d packets, after %v", room, len(packetsOf(t, dir)), summary)
		}
	}
}
