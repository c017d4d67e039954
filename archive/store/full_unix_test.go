//go:build unix

package store_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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
	checkPackets(t, kept, packets[len(packets)-len(kept):])
	if len(kept) == len(packets) || len(kept) < 300 || !said.has("the disk is full") {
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
		relieve()
		if !errors.Is(err, syscall.ENOSPC) || summary.Read != summary.Written+summary.Unconfirmed || summary.ExitStatus != 1 {
			t.Fatalf("with %d bytes: %v, and %v", room, err, summary)
		}
		_, err = capsplit.Files().Record(t.Context(), dir, ro, capsplit.Options{})
		must(t, err)
		if uint64(len(packetsOf(t, dir))) != summary.Written {
			t.Errorf("with %d bytes the store has %d packets, after %v", room, len(packetsOf(t, dir)), summary)
		}
	}
}

func TestTheFloorOfHalfTheStoreHoldsAcrossRestarts(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 1800)
	ro := capsplit.RecordOptions{RotateTime: time.Minute, KeepBytes: 1 << 30}
	record(t, dir, testcap.Pcap(packets[:1200]), ro)
	peak := sizeOf(t, glob(t, dir, "*.capz")...)
	cramp(t, dir, 0)
	for range 4 {
		_, err := inMemory(testcap.Pcap(packets[1200:])).Record(t.Context(), dir, ro, capsplit.Options{Logger: new(messages).logger()})
		if size := sizeOf(t, glob(t, dir, "*.capz")...); !errors.Is(err, syscall.ENOSPC) || size < peak/2 || size > peak*2/3 {
			t.Fatalf("%d of %d bytes are left, after %v", size, peak, err)
		}
	}
}

// Each failure leaves the ledger ahead of the archives, as a kill does.
func TestFilesAreResumedAfterAFullDisk(t *testing.T) {
	for name, o := range map[string]capsplit.Options{
		"plain": {}, "selected": {Filters: []string{"not net 10.1.0.64/26"}}, "repaired": {Reorder: true, Dedup: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s, random := newSpool(t), rand.New(rand.NewPCG(3, 4))
			s.o, s.ro = o, capsplit.RecordOptions{RotateBytes: 4 << 10}
			files := make([][]testcap.Packet, 3)
			for step := range 12 {
				for i := range files {
					more := ticks(epoch.Add(time.Duration(step)*time.Hour+time.Duration(i)*time.Millisecond), time.Second, random.IntN(150))
					random.Shuffle(len(more)/2, func(a, b int) { more[a], more[b] = more[b], more[a] })
					files[i] = append(files[i], more...)
					s.write(strconv.Itoa(i), testcap.Pcap(files[i]))
				}
				relieve := cramp(t, s.store, sizeOf(t, glob(t, s.store, "0*")...)+random.Int64N(12<<10))
				_, _ = s.try()
				relieve()
			}
			_, err := s.try()
			must(t, err)
			s.add(0)
			o.Merge = true
			want, _ := query(t, capsplit.Files(s.dir), o)
			got, summary := query(t, capsplit.Files(s.store), capsplit.Options{})
			inOrder := func(capture []byte) []testcap.Packet {
				return slices.SortedFunc(slices.Values(testcap.Read(t, capture).Packets), func(a, b testcap.Packet) int { return a.Time.Compare(b.Time) })
			}
			checkPackets(t, inOrder(got), inOrder(want))
			if len(summary.Warnings) > 0 {
				t.Errorf("nothing is lost, but the query says %q", summary.Warnings)
			}
		})
	}
}
