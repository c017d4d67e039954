package backend

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/pcapio"
)

// zstdCodec makes all pieces blocks of one frame, since Wireshark 4.0 cannot
// open a file with several.
type zstdCodec struct {
	encoder zstdenc.PieceEncoder
	records []zstdenc.Record // scratch space
}

func (*zstdCodec) opening() []byte { return []byte(zstdenc.StreamHeader) }
func (*zstdCodec) ending() []byte  { return []byte(zstdenc.StreamEnd) }

func (c *zstdCodec) appendPiece(dst, data []byte, framing pcapio.Framing) ([]byte, error) {
	c.records = c.records[:0]
	for rest := data; len(rest) > 0; {
		record := zstdenc.Record{Size: uint32(len(rest))}
		if size, frameAt := framing.Next(rest); size > 0 {
			record = guessLayout(rest[:size], frameAt)
		}
		c.records = append(c.records, record)
		rest = rest[record.Size:]
	}
	return c.encoder.AppendPiece(dst, data, c.records), nil
}

// guessLayout describes a record as if it held TCP over IPv4 and Ethernet, which spares
// dissecting it. A wrong guess only makes the file a little larger.
func guessLayout(record []byte, frameAt int) zstdenc.Record {
	// The eight bytes at ends are the destination and the ports. On most other links, and
	// in IPv6, they are also part of the addresses.
	const usualHeaders, ends, hashFactor = 66, 30, 0x9e3779b97f4a7c15
	layout := zstdenc.Record{Size: uint32(len(record)), Headers: uint16(min(frameAt+usualHeaders, len(record)))}
	if frame := record[frameAt:]; len(frame) >= ends+8 {
		layout.Kind = uint8(binary.LittleEndian.Uint64(frame[ends:]) * hashFactor >> 56)
	}
	return layout
}

func (*zstdCodec) newReader(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
