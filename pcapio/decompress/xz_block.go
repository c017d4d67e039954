package decompress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/mikelolasagasti/xz"
)

// A block of xz:
//
//	header | chunks of LZMA2 | 0 | zeros | check
//
// Its header, whose last filter is LZMA2:
//
//	size | flags | size of chunks | size of content | other filters | 0x21 | 1 | dictionary | zeros | CRC-32
const (
	xzHasStoredSize  = 0x40
	xzHasContentSize = 0x80
	xzReservedFlags  = 0x3c
	xzLZMA2Filter    = "\x21\x01"

	// xzWorkBytes is about what a decoder takes beside the dictionary.
	xzWorkBytes = 3 * bufferBytes
)

func xzHeaderSize(first byte) int { return xzAlignment * (int(first) + 1) }

// findXZBlock looks for a header with the right checksum, since a block has no magic number.
func findXZBlock(window []byte, offset int64) int {
	for at := int(-offset & (xzAlignment - 1)); at+1 < len(window); at += xzAlignment {
		end := at + xzHeaderSize(window[at])
		if window[at+1]&xzReservedFlags == 0 && window[at] != 0 && end <= len(window) && endsWithItsCRC(window[at:end]) {
			return 8 * at
		}
	}
	return -1
}

// xzForecast reads as much of a block's header as it is given, and does not verify it.
func xzForecast(block []byte) forecast {
	const largestCode = 30 // which stands for maxWindowBytes
	expected := forecast{memory: usualWindowBytes + xzWorkBytes}
	if len(block) < 2 || block[0] == 0 {
		return expected
	}
	flags, fields := block[1], block[2:min(xzHeaderSize(block[0])-xzAlignment, len(block))]
	if at := bytes.LastIndex(fields, []byte(xzLZMA2Filter)); at >= 0 && at+2 < len(fields) {
		code := int(min(fields[at+2], largestCode))
		expected.memory = (2|code&1)<<(code/2+11) + xzWorkBytes
	}
	if _, n := binary.Uvarint(fields); flags&xzHasStoredSize != 0 && n > 0 {
		fields = fields[n:]
	}
	if content, _ := binary.Uvarint(fields); flags&xzHasContentSize != 0 {
		expected.content = int(min(content, maxMemberBytes+1))
	}
	return expected
}

// An xzDecoder shows the library a block as the only one of a stream.
//
// At a fault the library drops what it has decoded in that step. So that this is always
// the same content, each step gets the same piece of input and the same room for output,
// whatever the caller's buffer.
type xzDecoder struct {
	library *xz.Reader
	block   xzBlock
	output  [bufferBytes]byte
	ready   []byte
	err     error
}

func (d *xzDecoder) begin(in *input, stream streamHeader) (forecast, error) {
	first, err := in.Peek(1)
	if err != nil {
		return forecast{}, err
	}
	header, err := in.Peek(xzHeaderSize(first[0]))
	if err != nil {
		return forecast{}, err
	}
	d.block = xzBlock{in: in, left: len(header), checkSize: xzCheckSize(stream)}
	d.ready, d.err = nil, nil
	if d.library == nil {
		d.library, _ = xz.NewReader(nil, maxWindowBytes)
	}
	return xzForecast(header), explainXZ(d.library.Reset(io.MultiReader(strings.NewReader(string(stream)), &d.block)))
}

func xzCheckSize(stream streamHeader) int {
	if check := xzFlags(stream)[1] & 15; check > 0 {
		return 4 << ((check - 1) / 3)
	}
	return 0
}

func (d *xzDecoder) Read(buffer []byte) (int, error) {
	for len(d.ready) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.block.paused = false
		n, err := d.library.Read(d.output[:])
		d.ready, d.err = d.output[:n], explainXZ(err)
	}
	n := copy(buffer, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

func explainXZ(err error) error {
	switch {
	case errors.Is(err, errPaused):
		return nil
	case errors.Is(err, errEndOfBlock):
		return io.EOF
	case errors.Is(err, xz.ErrMemlimit):
		return XZ.windowTooLarge("")
	case errors.Is(err, xz.ErrOptions): // the header's checksum was right, so it is no damage
		return XZ.unsupported("a filter or option that capsplit does not decode, such as --arm64 or --riscv", "")
	case errors.Is(err, xz.ErrUnsupportedCheck):
		return XZ.unsupported("a check other than CRC32, CRC64 or SHA-256", "")
	}
	return notEOF(err)
}

// errPaused interrupts the library, whose Read otherwise waits until its buffer is full.
// It goes on from the same place when it is called again.
var errPaused = errors.New("one piece of input has been read")

// An xzBlock yields the bytes of one block, and pauses after each piece.
type xzBlock struct {
	in        *input
	checkSize int
	left      int // the unread bytes of the header, a chunk or the check

	paused, last, ended bool
}

func (b *xzBlock) Read(buffer []byte) (int, error) {
	switch {
	case b.paused:
		return 0, errPaused
	case b.ended:
		return 0, errEndOfBlock
	case b.left == 0 && b.last:
		// The library takes the first byte of an index only once it has verified the block.
		b.ended = true
		return copy(buffer, "\x00"), nil
	case b.left == 0:
		if err := b.measureChunk(); err != nil {
			return 0, notEOF(err)
		}
	}
	n, err := b.in.Read(buffer[:min(len(buffer), b.left, pageBytes-int(b.in.offset()%pageBytes))])
	b.left -= n
	b.paused = true
	return n, notEOF(err)
}

// measureChunk finds the size of the next chunk of LZMA2, which is one of:
//
//	0
//	1 or 2 | size - 1 | plain bytes
//	0x80 and up | size of content - 1 | size - 1 | properties, from 0xc0 up | LZMA
func (b *xzBlock) measureChunk() error {
	const compressed, withProperties = 0x80, 0xc0
	first, err := b.in.Peek(1)
	if err != nil {
		return err
	}
	control, sizeEnd := first[0], 3
	if control == 0 {
		b.left, b.last = xzAlignment-int(b.in.offset()%xzAlignment)+b.checkSize, true
		return nil
	}
	if control >= compressed {
		sizeEnd = 5
	}
	header, err := b.in.Peek(sizeEnd)
	if err != nil {
		return err
	}
	b.left = sizeEnd + int(binary.BigEndian.Uint16(header[sizeEnd-2:])) + 1
	if control >= withProperties {
		b.left++
	}
	return nil
}
