package decompress

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func withThreads(t *testing.T, threads int) {
	before := runtime.GOMAXPROCS(threads)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func member(t *testing.T, format Format, data []byte) []byte {
	var stored bytes.Buffer
	var w io.WriteCloser
	switch format {
	case Gzip:
		w, _ = gzip.NewWriterLevel(&stored, gzip.BestSpeed)
	case Zstd:
		w, _ = zstd.NewWriter(&stored, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128<<10), zstd.WithEncoderConcurrency(1))
	default:
		blocks := lz4.NewWriter(&stored)
		_ = blocks.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
		w = blocks
	}
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return stored.Bytes()
}

// manyMembers has members of all sizes, gaps, and sound members inside the
// content of others, which a task will take for real ones.
func manyMembers(t *testing.T, format Format) (stored, content []byte) {
	noise := rand.NewChaCha8([32]byte{})
	random, decoy := rand.New(noise), member(t, format, []byte("decoy"))
	gap := []byte("\x50\x2a\x4d\x18\x01\x00\x00\x00!")
	if format == Gzip {
		gap = make([]byte, 5)
	}
	for i := range 90 {
		data := make([]byte, random.IntN(200_000))
		switch i % 30 {
		case 7:
			data = nil
		case 19:
			data = make([]byte, (1+i/30)*taskBytes)
		case 3, 11, 12, 13, 14, 15, 16:
			_, _ = noise.Read(data)
			for at := 0; at < len(data); at += 70_000 {
				copy(data[at:], decoy)
			}
		default:
			_, _ = noise.Read(data[:len(data)/2])
		}
		stored, content = append(stored, member(t, format, data)...), append(content, data...)
		if i%5 == 0 {
			stored = append(stored, gap...)
		}
	}
	return stored, content
}

// asFile makes a regular file of bytes that are followed by an error, and counts
// the bytes that are read in turn from its start.
func asFile(stored []byte, end error, inTurn *atomic.Int64) Source {
	from := func(offset int64) io.Reader {
		return io.MultiReader(bytes.NewReader(stored[min(offset, int64(len(stored))):]), iotest.ErrReader(end))
	}
	stream := from(0)
	return Source{From: from, Size: int64(len(stored)), Stream: readerFunc(func(buffer []byte) (int, error) {
		n, err := stream.Read(buffer)
		inTurn.Add(int64(n))
		return n, err
	})}
}

func digest(format Format, source Source) (string, error) {
	r, sum := format.NewReader(source), crc32.NewIEEE()
	defer r.Close()
	n, err := io.Copy(sum, r)
	return fmt.Sprintf("%d bytes with sum %x, then %v", n, sum.Sum32(), err), err
}

func TestParallelEqualsInTurn(t *testing.T) {
	withThreads(t, 4)
	errDisk := errors.New("the disk failed")
	for _, format := range []Format{Gzip, Zstd, LZ4} {
		t.Run(string(format), func(t *testing.T) {
			whole, content := manyMembers(t, format)
			var inTurn atomic.Int64
			got, _ := digest(format, asFile(whole, io.EOF, &inTurn))
			if want := fmt.Sprintf("%d bytes with sum %x, then <nil>", len(content), crc32.ChecksumIEEE(content)); got != want {
				t.Fatalf("%s; want %s", got, want)
			}
			if inTurn.Load() > int64(len(whole))/2 {
				t.Errorf("%d of %d bytes were decoded in turn", inTurn.Load(), len(whole))
			}
			random := rand.New(rand.NewPCG(1, 1))
			for round := range 6 {
				stored, at, end := bytes.Clone(whole), len(whole)-1-random.IntN(len(whole)/3), io.EOF
				switch round % 3 {
				case 0:
					stored[at] ^= 0x10
				case 1:
					stored = stored[:at]
				default:
					stored, end = stored[:at], errDisk
				}
				got, err := digest(format, asFile(stored, end, &inTurn))
				want, _ := digest(format, Source{Stream: asFile(stored, end, &inTurn).Stream})
				if _, corrupt := errors.AsType[*CorruptError](err); got != want || corrupt == (round%3 == 2) || !corrupt && !errors.Is(err, errDisk) {
					t.Errorf("round %d: %s; in turn %s", round, got, want)
				}
			}
			expectAllReleased(t)
		})
	}
}

// expectAllReleased waits, since lz4's goroutine outlives Close.
func expectAllReleased(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); parallelInUse.Load() != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still reserved", parallelInUse.Load())
		}
	}
}

func TestOpenInputsShareOneAllowance(t *testing.T) {
	withThreads(t, 16)
	for _, format := range []Format{Gzip, Zstd, LZ4} {
		stored, content := manyMembers(t, format)
		var readers []io.Closer
		got := make([]byte, 3*taskBytes)
		for range 6 {
			r := format.NewReader(asFile(stored, io.EOF, new(atomic.Int64)))
			if _, err := io.ReadFull(r, got); err != nil || !bytes.HasPrefix(content, got) {
				t.Fatalf("%s: wrong content, or %v", format, err)
			}
			readers = append(readers, r)
		}
		if held := parallelInUse.Load(); held == 0 || held > parallelBytes {
			t.Errorf("%s: %d bytes are reserved", format, held)
		}
		for _, r := range readers {
			r.Close()
		}
		expectAllReleased(t)
	}
}

func TestGzipOptionalFields(t *testing.T) {
	header := slices.Concat([]byte("\x1f\x8b\x08\x1etime\x00\x03\xff\xff"), make([]byte, 0xffff), []byte("name\x00comment\x00"))
	header = binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header)))
	stored := slices.Concat(header, member(t, Gzip, []byte("content"))[gzipHeader:])
	if got, err := io.ReadAll(Gzip.NewReader(Source{Stream: bytes.NewReader(stored)})); err != nil || string(got) != "content" {
		t.Errorf("%q, %v", got, err)
	}
	stored[len(header)-4]++
	_, err := digest(Gzip, Source{Stream: bytes.NewReader(stored)})
	if _, corrupt := errors.AsType[*CorruptError](err); !corrupt {
		t.Errorf("a wrong header checksum gave %v", err)
	}
}

func TestQuietStreamInsideAMemberHoldsNothingBack(t *testing.T) {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	r := Gzip.NewReader(Source{Stream: readerFunc(func(buffer []byte) (int, error) {
		if stored.Len() == 0 {
			t.Fatal("the decoder waited for input that it does not need")
		}
		return stored.Read(buffer)
	})})
	for size := 1; size < 1<<20; size *= 3 {
		data := bytes.Repeat([]byte("ab"), size)
		_, _ = w.Write(data)
		_ = w.Flush()
		got := make([]byte, len(data))
		if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%d bytes: %v", len(data), err)
		}
	}
}

func TestMemoryFollowsTheHeader(t *testing.T) {
	const skippable, xzStream = "\x50\x2a\x4d\x18\x01\x00\x00\x00!", "\xfd7zXZ\x00\x00\x01sum."
	for _, c := range []struct {
		format Format
		head   string
		least  int
	}{
		{Zstd, skippable + zstdMagic + "\x00\x80\x01\x00\x00", 64 << 20},
		{Zstd, zstdMagic + "\x00\xf8\x01\x00\x00", maxWindowBytes},
		{LZ4, lz4Magic + "\x64\x70\xb9", 8 << 20},
		{LZ4, lz4Magic + "\x64\x40\xa7", 128 << 10},
		{XZ, xzStream + "\x02\x00\x21\x01\x1b\x00\x00\x00sum.", 48 << 20},
		{XZ, xzStream + "\x02\x00\x21\x01\x28\x00\x00\x00sum.", maxWindowBytes},
	} {
		if got := c.format.Memory([]byte(c.head)); got < c.least || got > c.least+zstdWorkBytes {
			t.Errorf("%s %q: %d; want a little over %d", c.format, c.head, got, c.least)
		}
		for size := range len(c.head) {
			if got := c.format.Memory([]byte(c.head[:size])); got <= 0 {
				t.Errorf("%s %q: %d", c.format, c.head[:size], got)
			}
		}
	}
}
