package decompress

import (
	"errors"
	"io"
	"runtime"

	"github.com/pierrec/lz4/v4"
)

const (
	lz4Magic       = "\x04\x22\x4d\x18"
	legacyLZ4Magic = "\x02\x21\x4c\x18"
	// The library holds each block in flight twice, and a block has up to 4 MiB.
	lz4BlockCost = 8 << 20
	// More threads would only wait for the frame's checksum, which runs on one.
	maxLZ4Threads = 4
	// minParallelLZ4 is the size of the smallest file that is worth decoding in parallel.
	minParallelLZ4 = 4 << 20
)

// decodeLZ4 goes through WriteTo, because Read waits until its buffer is full.
// Closing the result ends the goroutine.
func decodeLZ4(in *input) io.ReadCloser {
	content, sink := io.Pipe()
	go func() {
		written, done := copyLZ4InParallel(sink, in.source)
		if done {
			sink.Close()
			return
		}
		rest, err := lz4.NewReader(in.Reader).WriteTo(&skipWriter{sink, written})
		switch {
		case errors.Is(err, lz4.ErrInvalidFrameDescriptor): // its checksum was right, so it is no damage
			err = LZ4.unsupported("a dictionary or a later version of the format", " [-D DICTIONARY]")
		case errors.Is(err, lz4.ErrInvalidSourceShortBuffer) && rest == 0:
			err = LZ4.perhapsDictionary(err)
		}
		sink.CloseWithError(notEOF(err))
	}()
	return content
}

// copyLZ4InParallel decodes the independent blocks of a large file. It does not
// report a fault, since which one the library meets first is a matter of timing.
// The caller finds it again by decoding sequentially.
func copyLZ4InParallel(sink io.Writer, source Source) (written int64, done bool) {
	threads := min(runtime.GOMAXPROCS(0), maxLZ4Threads)
	cost := (threads + 2) * lz4BlockCost
	if source.From == nil || source.Size < minParallelLZ4 || threads == 1 || !reserve(cost) {
		return 0, false
	}
	defer release(cost)
	in := newInput(source)
	in.seek(0)
	// A legacy frame has larger blocks, and no mark for its end.
	if head, _ := in.Peek(magicBytes); string(head) != lz4Magic {
		return 0, false
	}
	decoder := lz4.NewReader(in.Reader)
	if decoder.Apply(lz4.ConcurrencyOption(threads)) != nil {
		return 0, false
	}
	written, err := decoder.WriteTo(sink)
	return written, err == nil || errors.Is(err, io.ErrClosedPipe)
}

// A skipWriter drops the first bytes that it is given.
type skipWriter struct {
	sink io.Writer
	skip int64
}

func (s *skipWriter) Write(data []byte) (int, error) {
	skipped := int(min(s.skip, int64(len(data))))
	s.skip -= int64(skipped)
	if skipped == len(data) {
		return skipped, nil
	}
	n, err := s.sink.Write(data[skipped:])
	return skipped + n, err
}
