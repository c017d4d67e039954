package decompress

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/dsnet/compress"
	"github.com/dsnet/compress/bzip2"
)

// bzip2Forecast goes by the level, which is the size of a block in 100,000 bytes.
func bzip2Forecast(stream streamHeader) forecast {
	level := 9
	if len(stream) >= bzip2StreamHeader {
		level = min(max(int(stream[3])-'0', 1), 9)
	}
	const memoryPerByte = 9 // in the library
	return forecast{memory: memoryPerByte * level * 100_000, content: level * 100_000}
}

// A bzip2Decoder shows the library a block as the first of a stream.
type bzip2Decoder struct {
	library bzip2.Reader
	gate    bzip2Gate
	block   alignedReader
}

func (d *bzip2Decoder) begin(in *input, stream streamHeader) (forecast, error) {
	d.block = alignedReader{in: in, start: in.position()}
	d.gate.closed = false
	d.gate.Reset(io.MultiReader(strings.NewReader(string(stream)), &d.block))
	return bzip2Forecast(stream), d.library.Reset(&d.gate)
}

func (d *bzip2Decoder) Read(buffer []byte) (int, error) {
	// The library reads the whole block before it returns any of its content.
	n, err := d.library.Read(buffer)
	d.gate.closed = true
	if errors.Is(err, errEndOfBlock) {
		return n, d.finish()
	}
	if fault, ok := errors.AsType[compress.Error](err); ok && fault.IsDeprecated() {
		err = Bzip2.unsupported("the randomised blocks of bzip2 0.9.0", "")
	}
	return n, notEOF(err)
}

// finish moves to the end of the block. The library counts only the bytes that it took,
// of which the last holds one to eight bits of the block.
func (d *bzip2Decoder) finish() error {
	in := d.block.in
	in.moveTo(d.block.start + positionOf(d.library.InputOffset-bzip2StreamHeader) - 7)
	if err := moveToBzip2Mark(in); err != nil {
		return err
	}
	return io.EOF
}

// A bzip2Gate is the library's input, which can be closed in spite of the bytes that are
// buffered. The library calls Discard before it looks at any of them.
type bzip2Gate struct {
	bufio.Reader
	closed bool
}

func (g *bzip2Gate) Discard(size int) (int, error) {
	if g.closed {
		return 0, errEndOfBlock
	}
	return g.Reader.Discard(size)
}

// An alignedReader yields the bits from a position on as whole bytes. It keeps the input
// a little behind, so that the end of a block is still buffered when that becomes known.
type alignedReader struct {
	in    *input
	start position
	ahead int // how many bytes it has yielded beyond the input's position
}

func (a *alignedReader) Read(buffer []byte) (int, error) {
	const keptBytes = 16 // more than the library looks ahead
	passed, _ := a.in.Discard(max(a.ahead-keptBytes, 0))
	a.ahead -= passed
	shift := uint(a.start % 8)
	straddle := int(min(shift, 1)) // a byte takes its last bits from the next
	data, err := a.in.peekAtLeast(a.ahead + straddle + 1)
	if err != nil {
		return 0, err
	}
	data = data[a.ahead:]
	n := copy(buffer, data[:len(data)-straddle])
	if shift > 0 {
		for at := range buffer[:n] {
			buffer[at] = byte(binary.BigEndian.Uint16(data[at:]) >> (8 - shift))
		}
	}
	a.ahead += n
	return n, nil
}
