package pcapio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// A reading is all that a source yielded.
type reading struct {
	bytes   []byte
	packets []Packet
	blocks  []Block
	err     error // nil for a clean end
}

// drain reads and closes a source, checking what every batch promises.
func drain(t testing.TB, source Source) (r reading) {
	t.Helper()
	for batch := new(Batch); ; batch.Release() {
		r.err = source.Next(context.Background(), batch)
		if r.err != nil {
			if len(batch.Packets)+len(batch.Blocks) > 0 {
				t.Errorf("a batch came with the error %v", r.err)
			}
			break
		}
		if batch.First != uint64(len(r.packets)) || len(batch.Packets) > maxBatchPackets {
			t.Errorf("after %d packets came %d packets from number %d", len(r.packets), len(batch.Packets), batch.First)
		}
		r.keep(batch)
	}
	if errors.Is(r.err, io.EOF) {
		r.err = nil
	}
	if err := source.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
	return r
}

func (r *reading) keep(batch *Batch) {
	for part := range batch.parts() {
		r.bytes = append(r.bytes, part...)
	}
	for _, b := range batch.Blocks {
		b.Bytes, b.Before = bytes.Clone(b.Bytes), b.Before+len(r.packets)
		r.blocks = append(r.blocks, b)
	}
	for _, p := range batch.Packets {
		r.packets = append(r.packets, Packet{bytes.Clone(p.Record), p.Interface})
	}
}

func readInput(t testing.TB, in *Input, o ReadOptions) reading {
	t.Helper()
	reader, err := NewReader(context.Background(), in, o)
	if err != nil {
		return reading{err: err}
	}
	return drain(t, reader)
}

// read takes data as a stream.
func read(t testing.TB, data []byte) reading {
	t.Helper()
	return readInput(t, NewInput("test", bytes.NewReader(data)), ReadOptions{})
}

func mustRead(t testing.TB, data []byte) reading {
	t.Helper()
	r := read(t, data)
	if r.err != nil {
		t.Fatal(r.err)
	}
	return r
}

func writeFile(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readEveryWay returns a reading of data for each path that bytes can take.
func readEveryWay(t testing.TB, data []byte, batchBytes int) map[string]reading {
	t.Helper()
	path, o := writeFile(t, data), ReadOptions{BatchBytes: batchBytes}
	readFile := func(noMmap bool) reading {
		in, err := OpenInput(path)
		if err != nil {
			t.Fatal(err)
		}
		return readInput(t, in, ReadOptions{NoMmap: noMmap, BatchBytes: batchBytes})
	}
	return map[string]reading{
		"mapped":   readFile(false),
		"buffered": readFile(true),
		"stream":   readInput(t, NewInput(path, iotest.HalfReader(iotest.DataErrReader(bytes.NewReader(data)))), o),
	}
}

func timeOf(t time.Time) Time { return Time{t.Unix(), int32(t.Nanosecond())} }

// expectPackets compares with what the independent reader found.
func expectPackets(t testing.TB, got []Packet, want []testcap.Packet) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d packets, want %d", len(got), len(want))
	}
	for i, p := range got {
		w := want[i]
		if !bytes.Equal(p.Frame(), w.Frame) || int(p.WireLength()) != w.WireLength || p.Time() != timeOf(w.Time) || p.Stamp() != (Stamp{p.Time().Seconds, p.Time().Nanos, p.WireLength()}) || p.Interface.LinkType != w.LinkType {
			t.Fatalf("packet %d is %x of %d at %v on link %d, want %+v", i, p.Frame(), p.WireLength(), p.Time(), p.Interface.LinkType, w)
		}
	}
}

func expectError[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("the error is %v, want a %T", err, typed)
	}
	return typed
}

func patched(data []byte, at int, with []byte) []byte {
	data = bytes.Clone(data)
	copy(data[at:], with)
	return data
}

func long(f testcap.Format, v uint64) []byte { return f.Order().AppendUint64(nil, v) }

func pair(f testcap.Format, first, second uint16) []byte {
	return f.Order().AppendUint16(f.Order().AppendUint16(nil, first), second)
}

// richSection has every kind of block, and options that hold numbers.
func richSection(f testcap.Format) []byte {
	frame, end := testcap.UDP("10.0.0.1:1", "10.0.0.2:2", []byte("an odd number of bytes!")), f.Option(0, nil)
	size := uint32(len(frame))
	return slices.Concat(
		f.SectionBlock(f.Option(1, []byte("about the section"))),
		f.InterfaceBlock(testcap.Ethernet, f.Option(2, []byte("eth0\x00")), f.Option(8, long(f, 1e9))),
		f.InterfaceBlock(testcap.Raw, f.Option(9, []byte{0x80 | 20}), f.Option(14, long(f, 1000))),
		f.Block(4, f.Option(1, []byte("\x0a\x00\x00\x01one\x00")), end, f.Option(1, []byte("about names")), end),
		f.SecretsBlock("CLIENT_RANDOM 00 11\n"),
		f.PacketBlock(testcap.Packet{Time: testcap.Start, Frame: frame, WireLength: 900, Comments: []string{"first"}, Flags: 1}),
		f.Block(6, f.Words(1, 7, 12345, size, size), frame, f.Option(4, long(f, 3)), f.Option(2988, append(f.Words(32473), 'x')), end),
		f.Block(3, f.Words(size), frame),
		f.Block(2, pair(f, 1, 5), f.Words(8, 9, size, size), frame),
		f.Block(0xbad, f.Words(32473), []byte("custom")),
		f.Block(5, f.Words(1, 2, 3), f.Option(2, f.Words(4, 5)), f.Option(5, long(f, 40)), f.Option(7, long(f, 2)), end),
	)
}

var (
	little = testcap.Format{}
	big    = testcap.Format{BigEndian: true}
)

func twoSections() []byte { return slices.Concat(richSection(little), richSection(big)) }

// parts yields the bytes of each block and record, in capture order.
func (b *Batch) parts() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for block, packet := range b.Parts() {
			if block != nil && !yield(block.Bytes) || packet != nil && !yield(packet.Record) {
				return
			}
		}
	}
}
