package backend

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A memoryFile fails like a full disk once it would hold more than room bytes.
type memoryFile struct {
	bytes.Buffer
	room int
}

var _ fsys.File = (*memoryFile)(nil)

var errFull = errors.New("the disk is full")

func (f *memoryFile) Write(data []byte) (int, error) {
	written, _ := f.Buffer.Write(data[:min(len(data), f.room-f.Len())])
	if written < len(data) {
		return written, errFull
	}
	return written, nil
}

func (f *memoryFile) Close() error              { return nil }
func (f *memoryFile) Size() (int64, error)      { return int64(f.Len()), nil }
func (f *memoryFile) Truncate(size int64) error { f.Buffer.Truncate(int(size)); return nil }

// A dividedCapture is a capture of several pieces, of which one is a single huge packet.
type dividedCapture struct {
	header  []byte // nil for pcapng
	records [][]byte
}

func (c dividedCapture) bytes() []byte { return slices.Concat(c.header, slices.Concat(c.records...)) }

func dividedCaptures() map[string]dividedCapture {
	packets := testcap.Random(1, 3000, 20)
	packets[2000].Frame = bytes.Repeat(packets[2000].Frame, 1+3*pieceBytes/len(packets[2000].Frame))
	packets[2000].WireLength = 0
	little, big := testcap.Format{}, testcap.Format{BigEndian: true}
	classic := func(f testcap.Format) (c dividedCapture) {
		c.header = f.Pcap(nil)
		for i := range packets {
			c.records = append(c.records, f.Pcap(packets[i : i+1])[len(c.header):])
		}
		return c
	}
	var sections dividedCapture
	for _, f := range []testcap.Format{big, little} {
		sections.records = append(sections.records, f.SectionBlock(), f.InterfaceBlock(testcap.Ethernet))
		for _, packet := range packets {
			sections.records = append(sections.records, f.PacketBlock(packet))
		}
	}
	return map[string]dividedCapture{"pcap": classic(little), "big-endian pcap": classic(big), "pcapng in both orders": sections}
}

// store appends a capture, up to so many records at a time, and closes the store.
func (c dividedCapture) store(out *memoryFile, compression Compression, most int) error {
	s := InOneFile(Target{File: out}, Options{Compression: compression, Captures: true})
	file, random := &pool.File{Header: c.header}, rand.New(rand.NewPCG(1, 2))
	err := s.Append(file, c.header, len(c.header))
	for rest := c.records; err == nil && len(rest) > 0; {
		count := min(1+random.IntN(most), len(rest))
		err = s.Append(file, slices.Concat(rest[:count]...), 0)
		rest = rest[count:]
	}
	return errors.Join(err, s.Close())
}

func decompress(c Compression, packed []byte) ([]byte, error) {
	reader, err := newCodec(c).newReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

func TestOneCompressedFileDependsOnlyOnItsContent(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, capture := range dividedCaptures() {
		for _, compression := range []Compression{Gzip, Zstd} {
			var first []byte
			for threads, most := range map[int]int{1: 1, 2: 300, 32: 1 << 20} {
				runtime.GOMAXPROCS(threads)
				out := &memoryFile{room: 1 << 30}
				if err := capture.store(out, compression, most); err != nil {
					t.Fatal(err)
				}
				if first == nil {
					first = out.Bytes()
				} else if !bytes.Equal(out.Bytes(), first) {
					t.Errorf("%s, compression %d: the bytes differ on %d threads", name, compression, threads)
				}
			}
			if got, err := decompress(compression, first); err != nil || !bytes.Equal(got, capture.bytes()) {
				t.Errorf("%s, compression %d: the content differs, error %v", name, compression, err)
			}
		}
	}
}

func TestOneCompressedFileEndsOnAWholePacketOnAFullDisk(t *testing.T) {
	for name, capture := range dividedCaptures() {
		for _, compression := range []Compression{Gzip, Zstd} {
			whole := &memoryFile{room: 1 << 30}
			if err := capture.store(whole, compression, 300); err != nil {
				t.Fatal(err)
			}
			out := &memoryFile{room: whole.Len() * 3 / 4}
			if err := capture.store(out, compression, 300); !errors.Is(err, errFull) {
				t.Fatalf("%s: got %v, want a full disk", name, err)
			}
			got, err := decompress(compression, out.Bytes())
			left := len(got) - len(capture.header)
			for rest := capture.records; left > 0; rest = rest[1:] {
				left -= len(rest[0])
			}
			if err != nil || len(got) == 0 || left != 0 || !bytes.HasPrefix(capture.bytes(), got) {
				t.Errorf("%s, compression %d: %d bytes stay, which end %d from a record's end, error %v", name, compression, len(got), left, err)
			}
		}
	}
}

func TestOneCompressedFileHoldsNothingBackOnceItIsForgotten(t *testing.T) {
	for _, compression := range []Compression{Gzip, Zstd} {
		out, file := &memoryFile{room: 1 << 30}, &pool.File{}
		s := InOneFile(Target{File: out}, Options{Compression: compression})
		var want []byte
		for _, size := range []int{0, 10, pieceBytes, 5 * pieceBytes, 10} {
			data := bytes.Repeat([]byte("payload "), size/8)
			want = append(want, data...)
			if err := errors.Join(s.Append(file, data, 0), s.Forget(file)); err != nil {
				t.Fatal(err)
			}
			if got, err := decompress(compression, slices.Concat(out.Bytes(), s.codec.ending())); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("compression %d: the file has %d bytes of %d, error %v", compression, len(got), len(want), err)
			}
		}
	}
}

// Payload may begin like a capture and go on in any way.
func TestACompressorTakesAnyBytesInAnyPieces(t *testing.T) {
	packets := testcap.Random(2, 40, 3)
	compressors := map[Compression]*Compressor{Gzip: NewCompressor(Gzip), Zstd: NewCompressor(Zstd)}
	testcap.CheckProperty(t, func(t *rapid.T) {
		content := rapid.SampledFrom([]func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng}).Draw(t, "format")(packets)
		for range rapid.IntRange(0, 50).Draw(t, "changes") {
			content[rapid.IntRange(0, len(content)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "value")
		}
		compression := rapid.SampledFrom([]Compression{Gzip, Zstd}).Draw(t, "compression")
		var packed []byte
		for at := 0; at < len(content); {
			end := min(len(content), at+rapid.IntRange(1, 4000).Draw(t, "size"))
			var err error
			if packed, err = compressors[compression].Append(packed, content[at:end], at == 0, end == len(content)); err != nil {
				t.Fatal(err)
			}
			at = end
		}
		if got, err := decompress(compression, packed); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("%d bytes became %d, error %v", len(content), len(got), err)
		}
	})
}

func FuzzCompressor(f *testing.F) {
	f.Add(testcap.Pcap(testcap.Sample()), uint16(100))
	f.Add(testcap.Format{BigEndian: true}.Pcapng(testcap.Sample()), uint16(700))
	compressor := NewCompressor(Zstd)
	f.Fuzz(func(t *testing.T, content []byte, cut uint16) {
		at := min(int(cut), len(content))
		packed, _ := compressor.Append(nil, content[:at], true, false)
		packed, _ = compressor.Append(packed, content[at:], false, true)
		if got, err := decompress(Zstd, packed); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("%d bytes became %d, error %v", len(content), len(got), err)
		}
	})
}
