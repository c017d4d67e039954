package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A spool is a directory of captures, with the store that takes them.
type spool struct {
	*testing.T
	dir, store string
	ro         capsplit.RecordOptions
	o          capsplit.Options
}

func newSpool(t *testing.T) *spool {
	return &spool{T: t, dir: t.TempDir(), store: t.TempDir(), ro: capsplit.RecordOptions{RotateTime: time.Minute}}
}

func (s *spool) write(name string, content []byte) {
	s.Helper()
	must(s.T, os.WriteFile(filepath.Join(s.dir, name), content, 0o666))
}

func (s *spool) remove(name string) { must(s.T, os.Remove(filepath.Join(s.dir, name))) }

func (s *spool) try() (*capsplit.Summary, error) {
	s.Helper()
	s.o.Logger = new(messages).logger()
	summary, err := capsplit.Files(s.dir).Record(s.Context(), s.store, s.ro, s.o)
	if summary != nil && summary.Read != summary.Written+summary.Filtered+summary.Unconfirmed {
		s.Errorf("the account is wrong: %v", summary)
	}
	return summary, err
}

// add records the spool, which must give so many packets and no warning.
func (s *spool) add(written uint64) *capsplit.Summary {
	s.Helper()
	summary, err := s.try()
	if err != nil || summary.Written != written || len(summary.Warnings) > 0 {
		s.Fatalf("got %v and %+v, want %d written", err, summary, written)
	}
	return summary
}

// settle waits until the files' times can be trusted to show another change.
func (s *spool) settle() { time.Sleep(30 * time.Millisecond) }

func (s *spool) holds(want ...[]testcap.Packet) {
	s.Helper()
	checkPackets(s.T, packetsOf(s.T, s.store), slices.Concat(want...))
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err := compressor.Write(data)
	must(t, errors.Join(err, compressor.Close()))
	return out.Bytes()
}

func TestAFileIsKnownUnderAnyName(t *testing.T) {
	s, packets := newSpool(t), ticks(epoch, time.Second, 200)
	s.add(0)
	capture := testcap.Pcap(packets)
	s.write("a.pcap", capture)
	s.write("b.pcap", capture)
	if summary := s.add(200); summary.Read != 400 {
		t.Errorf("got %v", summary)
	}
	s.remove("a.pcap")
	s.write("c.pcap.gz", gzipped(t, capture))
	s.write("start.pcap", testcap.Pcap(packets[:70]))
	s.settle()
	s.add(0)
	s.holds(packets)

	s.ro.KeepBytes = 1
	s.add(0)
	s.write("d.pcap", capture)
	s.add(0)
	s.holds(packets[180:])
}

func TestKnownFilesAreNotReadAgainAndTheLedgerDoesNotGrow(t *testing.T) {
	s, packets := newSpool(t), ticks(epoch, time.Second, 50)
	for i := range packets {
		s.write("growing.pcap", testcap.Pcap(packets[:i+1]))
		s.add(1)
	}
	s.settle()
	s.add(0)
	ledger := filepath.Join(s.store, ".capsplit-files")
	if size := sizeOf(t, ledger); size > 240 {
		t.Errorf("the ledger of one file has %d bytes", size)
	}
	// A run that had to read the file would note its status anew.
	setAge(t, ledger, day)
	if summary := s.add(0); summary.Read != 50 {
		t.Errorf("got %v", summary)
	}
	if info, err := os.Stat(ledger); err != nil || time.Since(info.ModTime()) < time.Hour {
		t.Errorf("the ledger was written again: %v", err)
	}
}

func TestAFileIsTakenAsItGrows(t *testing.T) {
	packets, format := ticks(epoch, 20*time.Second, 6), testcap.Format{}
	packets[4].Interface = 1
	pcapng := slices.Concat(testcap.Pcapng(packets[:2]), format.SecretsBlock("# first\n"), format.PacketBlock(packets[2]), format.PacketBlock(packets[3]),
		format.InterfaceBlock(testcap.Ethernet), format.PacketBlock(packets[4]), format.PacketBlock(packets[5]), format.SecretsBlock("# last\n"))
	for kind, capture := range map[string][]byte{"pcap": testcap.Pcap(ticks(epoch, 20*time.Second, 6)), "pcapng": pcapng} {
		t.Run(kind, func(t *testing.T) {
			s := newSpool(t)
			for size := 0; size < len(capture)+7; size += 7 {
				s.write("a", capture[:min(size, len(capture))])
				if summary, err := s.try(); err != nil || len(summary.Warnings) > 0 {
					t.Fatalf("at %d bytes: %v, %+v", size, err, summary)
				}
			}
			if back, summary := query(t, capsplit.Files(s.store), capsplit.Options{Type: kind}); !bytes.Equal(back, capture) || len(summary.Warnings) > 0 {
				t.Errorf("the store gives %d bytes that are not the file's %d, with %q", len(back), len(capture), summary.Warnings)
			}
			must(t, capsplit.Files(s.store).Verify(t.Context(), capsplit.Options{}))
		})
	}
}

func TestAGrowingFileIsSalvagedOnce(t *testing.T) {
	packets := ticks(epoch, time.Second, 12)
	for _, capture := range [][]byte{testcap.Pcap(packets), testcap.Pcapng(packets)} {
		s := newSpool(t)
		s.o.Salvage = true
		for size := 0; size < len(capture)+23; size += 23 {
			s.write("a", capture[:min(size, len(capture))])
			_, err := s.try()
			must(t, err)
		}
		s.holds(packets)
	}
}

func TestAFileThatVanishesStopsNoOther(t *testing.T) {
	const files, each = 20, 1000
	for name, after := range map[string]uint64{"before it is looked into": 0, "before its turn": 1} {
		t.Run(name, func(t *testing.T) {
			s, packets := newSpool(t), ticks(epoch, time.Millisecond, files*each)
			for i := range files {
				s.write(fmt.Sprintf("%02d", i), testcap.Pcap(packets[i*each:][:each]))
			}
			s.o.Progress = func(_, _ int64, read uint64) {
				if read >= after {
					_ = os.Rename(filepath.Join(s.dir, "19"), filepath.Join(s.dir, "renamed"))
				}
			}
			if summary, err := s.try(); err != nil || summary.Written != (files-1)*each || len(summary.Warnings) != 1 {
				t.Fatalf("got %v and %+v", err, summary)
			}
			s.add(each)
			s.holds(packets)
		})
	}
}

func TestOtherContentIsAnotherFile(t *testing.T) {
	s, first, second := newSpool(t), ticks(epoch, time.Second, 30), ticks(epoch.Add(time.Hour), time.Second, 30)
	s.write("ring0", testcap.Pcap(first))
	setAge(t, filepath.Join(s.dir, "ring0"), time.Hour)
	before, err := os.Stat(filepath.Join(s.dir, "ring0"))
	must(t, err)
	s.settle()
	s.add(30)
	s.write("ring0", testcap.Pcap(second))
	must(t, os.Chtimes(filepath.Join(s.dir, "ring0"), time.Time{}, before.ModTime()))
	s.add(30)
	longer := slices.Concat(first[:20], second[:25])
	s.write("other1", testcap.Pcap(longer))
	s.write("other2", testcap.Pcap(slices.Concat(first[:20], ticks(epoch.Add(day), time.Second, 5))))
	s.add(45 + 25)
	s.add(0)
	s.holds(first, second, longer, first[:20], ticks(epoch.Add(day), time.Second, 5))
}

func TestADamagedFileIsStoredOnceAndSalvagedLater(t *testing.T) {
	packets := ticks(epoch, time.Second, 100)
	at := len(testcap.Pcap(packets[:10]))
	for name, damage := range map[string]func(capture []byte) []byte{
		"a length":      func(capture []byte) []byte { binary.LittleEndian.PutUint32(capture[at+8:], 1<<30); return capture },
		"missing bytes": func(capture []byte) []byte { return slices.Delete(capture, at-20, at+30) },
	} {
		t.Run(name, func(t *testing.T) {
			s, capture := newSpool(t), damage(testcap.Pcap(packets))
			s.o.SnapLength = 50 // so that the archives cannot tell
			s.write("a.pcap", capture)
			s.settle()
			for _, written := range []uint64{10, 0} {
				if summary, _ := s.try(); summary.ExitStatus != 3 || summary.Written != written {
					t.Fatalf("got %+v, want %d written", summary, written)
				}
			}
			s.o.Salvage = true
			_, err := s.try()
			must(t, err)
			s.o.Salvage = false
			s.write("b.pcap", capture)
			s.add(0)
			want, _ := query(t, inMemory(testcap.Pcap(slices.Delete(slices.Clone(packets), 10, 11))), s.o)
			s.holds(testcap.Read(t, want).Packets)
		})
	}
}

func TestSelectionsAndRepairsKnowWhatAGrownFileHad(t *testing.T) {
	s, frame := newSpool(t), testcap.UDP("10.0.0.1:1", "10.0.0.2:2", []byte("again"))
	packets := ticks(epoch, time.Millisecond, 6)
	packets[2].Frame, packets[3].Frame = frame, frame
	packets[5].Frame = testcap.UDP("10.0.0.1:1", "10.0.0.2:2", []byte("second"))
	s.o = capsplit.Options{Dedup: time.Second, FirstPackets: 1}
	s.write("a.pcap", testcap.Pcap(packets[:3]))
	s.add(3)
	s.write("a.pcap", testcap.Pcap(packets))
	s.add(1)
	s.holds(packets[:3], packets[4:5])

	s.o = capsplit.Options{Shift: time.Hour}
	if summary, err := s.try(); err != nil || summary.Written > 0 || !strings.Contains(strings.Join(summary.Warnings, ""), "another selection") {
		t.Errorf("got %v and %+v", err, summary)
	}
}

func keyOf(session byte) string {
	return fmt.Sprintf("CLIENT_RANDOM %x %x\n", bytes.Repeat([]byte{session}, 32), bytes.Repeat([]byte{session}, 48))
}

func helloOf(session byte) testcap.Packet {
	record := testcap.Hello{Name: "example.com"}.Record()
	copy(record[11:], bytes.Repeat([]byte{session}, 32))
	frame := testcap.TCP(fmt.Sprintf("10.0.0.%d:5000", session), "192.0.2.1:443", testcap.Segment{Flags: "PA", Payload: record})
	return testcap.Packet{Time: epoch.Add(time.Duration(session) * time.Minute), Frame: frame}
}

func checkKeys(t *testing.T, store string, o capsplit.Options, want ...byte) {
	t.Helper()
	capture, _ := query(t, capsplit.Files(store), o)
	var got []byte
	for session := range byte(9) {
		got = append(got, bytes.Repeat([]byte{session}, bytes.Count(capture, []byte(keyOf(session))))...)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("got the keys %v, want %v", got, want)
	}
}

func TestASelectionKeepsTheKeysOfItsSessions(t *testing.T) {
	s, f := newSpool(t), testcap.Format{}
	s.o.Filters = []string{"not host 10.0.0.2"}
	var capture []byte
	for _, more := range [][]byte{
		slices.Concat(testcap.Pcapng(nil), f.SecretsBlock(keyOf(1)+keyOf(2)+keyOf(4)), f.PacketBlock(helloOf(1)), f.PacketBlock(helloOf(2)), f.PacketBlock(helloOf(3))),
		f.PacketBlock(helloOf(4)),
		f.SecretsBlock(keyOf(3)),
	} {
		capture = append(capture, more...)
		s.write("a.pcapng", capture)
		_, err := s.try()
		must(t, err)
	}
	checkKeys(t, s.store, capsplit.Options{}, 1, 3, 4)
	checkKeys(t, s.store, capsplit.Options{Addresses: []string{"10.0.0.3"}}, 3)

	fromPipe := t.TempDir()
	_, err := capsplit.Reader("pipe", bytes.NewReader(capture)).Record(t.Context(), fromPipe, s.ro, s.o)
	must(t, err)
	checkKeys(t, fromPipe, capsplit.Options{}, 1, 3, 4)
}

func TestKeysThatAreInjectedLaterAreAdded(t *testing.T) {
	s, f := newSpool(t), testcap.Format{}
	s.write("a.pcapng", slices.Concat(testcap.Pcapng(nil), f.PacketBlock(helloOf(1))))
	s.add(1)
	s.write("keys.pcapng", slices.Concat(testcap.Pcapng(nil), f.SecretsBlock(keyOf(1)), f.PacketBlock(helloOf(1))))
	s.add(0)
	s.add(0)
	checkKeys(t, s.store, capsplit.Options{}, 1)
}

func TestAStreamWithManyKeysKeepsThoseOfItsSessions(t *testing.T) {
	t.Parallel()
	f, capture := testcap.Format{}, testcap.Pcapng(nil)
	for session := range byte(8) {
		var others strings.Builder
		for i := range 3 << 20 / len(keyOf(0)) {
			fmt.Fprintf(&others, "CLIENT_RANDOM ff%02x%060x %096x\n", session, i, i)
		}
		// Half of the keys come before their hellos, and half after.
		parts := [][]byte{f.SecretsBlock(keyOf(session)), f.SecretsBlock(others.String()), bytes.Repeat(f.PacketBlock(ticks(epoch, 0, 1)[0]), 5000), f.PacketBlock(helloOf(session))}
		if session%2 == 1 {
			slices.Reverse(parts)
		}
		capture = slices.Concat(capture, slices.Concat(parts...))
	}
	dir := t.TempDir()
	_, err := capsplit.Reader("pipe", bytes.NewReader(capture)).Record(t.Context(), dir, capsplit.RecordOptions{}, capsplit.Options{Secrets: "needed"})
	must(t, err)
	checkKeys(t, dir, capsplit.Options{}, 0, 1, 2, 3, 4, 5, 6, 7)
}
