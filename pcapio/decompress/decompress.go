// Package decompress reads gzip, zstd, lz4, xz and bzip2. [Detect] tells the format,
// and [Format.NewReader] decodes it. The members or blocks of a large file are decoded
// in parallel.
//
// The reader of every format behaves alike in three ways:
//
//   - it returns all the content that came before a fault;
//   - it does not hold decoded bytes back while it waits for a quiet stream;
//   - an input that ends early never gives a plain io.EOF.
//
// A reader is for one goroutine, but Close may be called on another.
//
// This package serves the rest of capsplit, and its API is not promised to last.
package decompress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
)

const (
	maxWindowBytes = 128 << 20
	bufferBytes    = 64 << 10
	magicBytes     = 4
)

// A Format is a kind of compression, named as its program is.
type Format string

// The formats that are read.
const (
	Gzip  Format = "gzip"
	Zstd  Format = "zstd"
	LZ4   Format = "lz4"
	XZ    Format = "xz"
	Bzip2 Format = "bzip2"
)

// Detect tells a format by its first four bytes, and returns "" for any other.
// A skippable frame tells nothing: see SkippableSize.
func Detect(head []byte) Format {
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case begins(gzipMagic):
		return Gzip
	case begins(zstdMagic), isOldZstd(head):
		return Zstd
	case begins(lz4Magic), begins(legacyLZ4Magic):
		return LZ4
	case begins(xzMagic[:magicBytes]):
		return XZ
	case begins(bzip2Magic):
		return Bzip2
	}
	return ""
}

// The skippable frames of zstd and lz4:
//
//	magic | size | content
const (
	skippableMagic = 0x184d2a50 // the low four bits may be anything
	// SkippableHeader is the size of the first two fields.
	SkippableHeader = 8
)

func hasSkippableMagic(head []byte) bool {
	return len(head) >= magicBytes && binary.LittleEndian.Uint32(head)&^0xf == skippableMagic
}

// SkippableSize returns the whole size of the skippable frame that head begins
// with, or 0 if there is none.
func SkippableSize(head []byte) int64 {
	if len(head) < SkippableHeader || !hasSkippableMagic(head) {
		return 0
	}
	return SkippableHeader + int64(binary.LittleEndian.Uint32(head[magicBytes:]))
}

// A Source is compressed bytes.
type Source struct {
	Stream io.Reader
	// From and Size are set for a regular file, whose parts may then be decoded
	// in parallel. From returns a new reader of the bytes from an offset on.
	From func(offset int64) io.Reader
	Size int64
	// Progress, if set, is kept at the offset up to which bytes have been read.
	Progress *atomic.Int64
}

// NewReader returns the content of all the source's members. It reads nothing
// yet. Read fails with a *CorruptError, an *UnsupportedError or the source's own
// error. Close may be called while Read waits, and leaves the source open.
func (f Format) NewReader(source Source) io.ReadCloser {
	r := &reader{format: f, in: newInput(source)}
	switch f {
	case Gzip:
		r.decoder = newMemberReader(r.in, &gzipMembers)
	case Zstd:
		r.decoder = newMemberReader(r.in, &zstdFrames)
	case LZ4:
		r.decoder = decodeLZ4(r.in)
	case XZ:
		r.decoder = newMemberReader(r.in, &xzBlocks)
	case Bzip2:
		r.decoder = newMemberReader(r.in, &bzip2Blocks)
	}
	return r
}

// A reader gives the errors of every decoder the same types.
type reader struct {
	format  Format
	in      *input
	decoder io.ReadCloser
	err     error
	closed  atomic.Bool
}

func (r *reader) Read(buffer []byte) (int, error) {
	if r.err == nil && r.closed.Load() {
		r.err = fs.ErrClosed
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.decoder.Read(buffer)
	if err != nil {
		r.err = r.format.classify(err)
	}
	if errors.Is(err, io.EOF) {
		r.in.recycle()
	}
	return n, r.err
}

func (r *reader) Close() error {
	r.closed.Store(true)
	return r.decoder.Close()
}
