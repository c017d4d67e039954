package pcapio

// Each decoder is adapted to the same three promises. It hands over all that
// came before a fault. It does not hold decoded bytes back while it waits for a
// quiet stream. And an input that ends early never gives a plain io.EOF.

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

func decodeBzip2(stored *bufio.Reader) io.Reader { return bzip2.NewReader(stored) }

func decodeGzip(stored *bufio.Reader) io.Reader {
	var member gzip.Reader
	inMember := false
	return readerFunc(func(buffer []byte) (int, error) {
		if !inMember {
			if err := skipPadding(stored); err != nil {
				return 0, err
			}
			if err := member.Reset(stored); err != nil {
				return 0, notEOF(err)
			}
			member.Multistream(false)
		}
		n, err := member.Read(buffer)
		if inMember = !errors.Is(err, io.EOF); !inMember {
			err = nil
		}
		return n, err
	})
}

// skipPadding passes the zeros that a tape or a block device leaves after a
// member, as gzip itself does.
func skipPadding(stored *bufio.Reader) error {
	for {
		b, err := stored.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return stored.UnreadByte()
		}
	}
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func decodeZstd(stored *bufio.Reader) io.Reader {
	// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
	decoder, failure := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderMaxMemory(maxWindowBytes))
	return readerFunc(func(buffer []byte) (int, error) {
		if failure != nil {
			return 0, failure
		}
		n, err := decoder.Read(buffer)
		switch {
		case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
			err = errWindowLimit
		case n == 0 && (errors.Is(err, zstd.ErrCRCMismatch) || errors.Is(err, io.ErrUnexpectedEOF)):
			// A bad or missing checksum is reported ahead of the frame's last block.
			return decoder.Read(buffer)
		}
		return n, err
	})
}

// decodeLZ4 goes through WriteTo, because Read waits until its buffer is full.
// Closing the result ends the goroutine.
func decodeLZ4(stored *bufio.Reader) io.Reader {
	content, sink := io.Pipe()
	go func() {
		_, err := lz4.NewReader(stored).WriteTo(sink)
		sink.CloseWithError(notEOF(err))
	}()
	return content
}

// errAboutToWait interrupts the xz decoder, whose Read otherwise waits until its
// buffer is full. It goes on from the same place when it is called again.
var errAboutToWait = errors.New("no input is buffered")

func decodeXZ(stored *bufio.Reader) io.Reader {
	var decoder *xz.Reader
	mayWait, ended := true, false
	source := readerFunc(func(buffer []byte) (int, error) {
		if stored.Buffered() == 0 && !mayWait {
			return 0, errAboutToWait
		}
		n, err := stored.Read(buffer)
		mayWait, ended = decoder == nil, errors.Is(err, io.EOF)
		return n, err
	})
	return readerFunc(func(buffer []byte) (n int, err error) {
		mayWait = true
		if decoder == nil {
			decoder, err = xz.NewReader(source, maxWindowBytes)
		} else {
			n, err = decoder.Read(buffer)
		}
		switch {
		case errors.Is(err, errAboutToWait):
			err = nil
		case errors.Is(err, xz.ErrMemlimit):
			err = errWindowLimit
		case errors.Is(err, xz.ErrBuf) && ended:
			err = io.ErrUnexpectedEOF
		}
		return n, err
	})
}
