package pcapio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
)

// notices is a notice.Listener.
type notices struct {
	mu              sync.Mutex
	warnings, notes []string
}

func (n *notices) Warning(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.warnings = append(n.warnings, message)
}

func (n *notices) Note(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.notes = append(n.notes, message)
}

// listen reads data, and returns what was said about it.
func listen(t testing.TB, data []byte, o ExtendedOptions) (got reading, heard *notices) {
	t.Helper()
	heard = new(notices)
	ctx := notice.With(t.Context(), heard)
	reader, err := NewExtendedReader(ctx, NewInputBytes("test", data), o)
	if err != nil {
		return reading{err: err}, heard
	}
	var batch Batch
	for ; got.err == nil; batch.Release() {
		got.err = reader.Next(ctx, &batch)
		got.keep(&batch)
	}
	if errors.Is(got.err, io.EOF) {
		got.err = nil
	}
	return got, heard
}

// messages returns packets that all have one size.
func messages(count, payloadBytes int) []testcap.Packet {
	var frames [][]byte
	for i := range count {
		frames = append(frames, testcap.UDP("10.1.0.7:40001", "192.0.2.9:7001", bytes.Repeat([]byte{byte('a' + i%26)}, payloadBytes)))
	}
	return testcap.Packets(frames...)
}

func TestAnyFlippedBitOfALengthIsDamageAtItsRecord(t *testing.T) {
	// With records of 128 bytes, a wrong length ends where a later record begins.
	for _, payloadBytes := range []int{48, 70} {
		packets := messages(100, payloadBytes)
		for _, f := range []testcap.Format{{SnapLength: 65535}, big} {
			for name, c := range map[string]struct {
				encode func([]testcap.Packet) []byte
				field  int
			}{"pcap": {f.Pcap, classicCaptured}, "pcapng": {f.Pcapng, blockSize}} {
				for _, record := range []int{0, 10, 99} {
					start := len(c.encode(packets[:record]))
					for bit := range 32 {
						data := c.encode(packets)
						data[start+c.field+bit/8] ^= 1 << (bit % 8)
						got, _ := listen(t, data, ExtendedOptions{ReadOptions: ReadOptions{BatchBytes: 1 + 40*bit}})
						damage, damaged := errors.AsType[*DamageError](got.err)
						if !damaged || damage.Offset != int64(start) || len(got.packets) != record || !strings.Contains(damage.Cause, "--salvage") {
							t.Errorf("%s %+v, bit %d of record %d: %d packets, %v", name, f, bit, record, len(got.packets), got.err)
						}
					}
				}
			}
		}
	}
}

func TestTwoWrongLengthsAreNoCut(t *testing.T) {
	packets := messages(20, 48)
	start := len(testcap.Pcap(packets[:10]))
	got := read(t, patched(testcap.Pcap(packets), start+classicCaptured, little.Words(70_000, 70_000)))
	if damage := expectError[*DamageError](t, got.err); damage.Offset != int64(start) {
		t.Error(damage)
	}
}

func TestSoundOdditiesAreNeitherDamageNorHoles(t *testing.T) {
	edit := func(change func(i int, p *testcap.Packet)) []byte {
		packets := testcap.Random(1, 60, 4)
		for i := range packets {
			change(i, &packets[i])
		}
		return testcap.Pcap(packets)
	}
	creeping := testcap.Pcap(nil)
	for i := range uint32(400) {
		creeping = append(append(creeping, little.Words(9+i/200, i%200*20_000, 4, 4)...), "data"...)
	}
	carrier := testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", testcap.Pcap(messages(8, 20))))
	for name, data := range map[string][]byte{
		"all overlong":   edit(func(_ int, p *testcap.Packet) { p.WireLength = len(p.Frame) - 4 }),
		"one overlong":   edit(func(i int, p *testcap.Packet) { p.WireLength = len(p.Frame) - 20*(i%37/36) }),
		"headers only":   edit(func(i int, p *testcap.Packet) { p.WireLength, p.Frame = len(p.Frame), p.Frame[:20+i%20] }),
		"empty frames":   edit(func(i int, p *testcap.Packet) { p.WireLength, p.Frame = len(p.Frame), p.Frame[:i%2] }),
		"wild times":     edit(func(i int, p *testcap.Packet) { p.Time = time.Unix(int64(i%7)*500_000_000+1, 0) }),
		"a missed carry": slices.Concat(testcap.Pcap(nil), slices.Repeat(slices.Concat(little.Words(9, 1_961_300, 4, 4), []byte("data")), 5)),
		"no carry":       creeping,
		"a carrier":      testcap.Pcap(carrier),
	} {
		plain, heard := listen(t, data, ExtendedOptions{})
		salvaged, holes := salvage(t, data, 50)
		if plain.err != nil || !bytes.Equal(plain.bytes, data) || len(heard.warnings) > 0 || !bytes.Equal(salvaged.bytes, data) || len(holes) > 0 {
			t.Errorf("%s: %v, %q, %v", name, plain.err, heard.warnings, holes)
		}
		cut, _ := listen(t, data[:len(data)-1], ExtendedOptions{})
		_ = expectError[*CutError](t, cut.err)
		if len(cut.packets) != len(plain.packets)-1 {
			t.Errorf("%s: a cut left %d of %d packets", name, len(cut.packets), len(plain.packets))
		}
	}
}

func TestEmptyPacketsWithoutATimeReadBack(t *testing.T) {
	header, record := testcap.Pcap(nil), testcap.Pcap(messages(1, 5))[classicHeader:]
	zeros := func(records int) []byte { return make([]byte, records*classicRecord) }
	for name, c := range map[string]struct {
		data    []byte
		packets int
	}{
		"between others":   {slices.Concat(header, record, zeros(1), record, zeros(1), record), 5},
		"nothing else":     {slices.Concat(header, zeros(300)), 300},
		"a few in a row":   {slices.Concat(header, record, zeros(3), record, zeros(2)), -1},
		"a sector of them": {slices.Concat(header, record, zeros(32), record), -1},
		"out of step":      {slices.Concat(header, record, zeros(3), []byte{0}), -1},
	} {
		got, heard := listen(t, c.data, ExtendedOptions{ReadOptions: ReadOptions{BatchBytes: 20}})
		if c.packets < 0 {
			_ = expectError[*DamageError](t, got.err)
		} else if got.err != nil || len(got.packets) != c.packets || len(heard.warnings) > 0 {
			t.Errorf("%s: %d packets, %q, %v", name, len(got.packets), heard.warnings, got.err)
		}
		var batch Batch
		if size, err := new(Parser).ParseStored(c.data, &batch); err != nil || len(c.data)-size >= classicRecord {
			t.Errorf("%s: as stored, %d of %d bytes, %v", name, size, len(c.data), err)
		}
	}
}

func TestJoinedCapturesReadAsOne(t *testing.T) {
	packets := testcap.Random(4, 5, 2)
	other := testcap.Format{BigEndian: true, Nanos: true, LinkTypes: []uint16{testcap.Raw}, SnapLength: 9000}
	pieces := [][]byte{
		testcap.Pcap(packets), testcap.Pcap(nil), other.Pcap(packets), testcap.Pcapng(packets), other.Pcapng(packets),
		patched(testcap.Pcap(packets), 8, little.Words(3600)), // a time zone
	}
	for _, first := range pieces {
		for _, second := range pieces {
			data := slices.Concat(first, second, first)
			want := slices.Concat(testcap.Read(t, first).Packets, testcap.Read(t, second).Packets, testcap.Read(t, first).Packets)
			all := readEveryWay(t, data, 70)
			all["salvaged"], _ = salvage(t, data, 70)
			for way, got := range all {
				if got.err != nil || !bytes.Equal(got.bytes, data) {
					t.Fatalf("%s: %d of %d bytes, %v", way, len(got.bytes), len(data), got.err)
				}
				expectPackets(t, got.packets, want)
			}
		}
	}
}

func TestARecordMayHaveTheTimeOfAMagicNumber(t *testing.T) {
	for _, seconds := range []uint32{microMagic, uint32(SectionBlock)} {
		got := mustRead(t, slices.Concat(testcap.Pcap(nil), little.Words(seconds, 4<<16|2, 12, 60), make([]byte, 12)))
		if len(got.packets) != 1 || len(got.blocks) != 1 {
			t.Errorf("at %d: %d packets and %d blocks", seconds, len(got.packets), len(got.blocks))
		}
	}
}

// A gate is a stream whose reads wait for its values.
type gate chan []byte

func (g gate) Read(buffer []byte) (int, error) {
	if data, open := <-g; open {
		return copy(buffer, data), nil
	}
	return 0, io.EOF
}

func TestAPauseComesAfterAllThatWasSent(t *testing.T) {
	// The last record is odd, so the reader would like to see the next.
	packets := messages(3, 20)
	packets[2].WireLength = 999
	data, stream := testcap.Pcap(packets), make(gate, 2)
	stream <- data
	reader, err := NewReader(t.Context(), NewInput("test", stream), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var got reading
	readOn := func(ctx context.Context) (err error) {
		for batch := new(Batch); err == nil; batch.Release() {
			err = reader.Next(ctx, batch)
			got.keep(batch)
		}
		return err
	}
	for range 2 {
		if err := readOn(WithPause(t.Context(), time.Millisecond)); !errors.Is(err, ErrPaused) || len(got.packets) != 3 {
			t.Fatalf("%d packets, then %v", len(got.packets), err)
		}
	}
	stream <- data[classicHeader:]
	close(stream)
	if err := readOn(t.Context()); !errors.Is(err, io.EOF) || len(got.packets) != 6 {
		t.Errorf("%d packets, then %v", len(got.packets), err)
	}
}

type slowFile struct{ io.ReaderAt }

func (f slowFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset > 0 {
		time.Sleep(4 * pollInterval)
	}
	return f.ReaderAt.ReadAt(buffer, offset)
}

func TestASlowFileNeverPauses(t *testing.T) {
	for name, stored := range compressedForms(t, testcap.Pcap(testcap.Random(1, 60, 5))) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, err := NewReader(t.Context(), NewInputAt("test", slowFile{bytes.NewReader(stored)}, int64(len(stored))), ReadOptions{})
			for batch := new(Batch); err == nil; batch.Release() {
				err = reader.Next(WithPause(t.Context(), time.Millisecond), batch)
			}
			if !errors.Is(err, io.EOF) || reader.Close() != nil {
				t.Error(err)
			}
		})
	}
}
