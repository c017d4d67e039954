package backend

import (
	"bytes"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// zstdCodec makes all pieces blocks of one frame, since Wireshark 4.0 cannot
// open a file with several. Each piece is compressed as a frame and unwrapped.
//
// The format lets such blocks depend on one thing that is different in the middle
// of a frame: the repeat offsets with which a frame begins. The library does not
// use those, but does not promise it. So each piece is decoded after blocks that
// change them, and is stored raw unless it comes out right.
type zstdCodec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder

	frame, trial, decoded []byte
}

// The header of a zstd block:
//
//	size (21 bits) | type (2) | last (1)
const (
	zstdBlockHeader = 3
	zstdLastBlock   = 1
	zstdMaxBlock    = 128 << 10

	zstdRawBlock, zstdRunBlock, zstdCompressedBlock = 0, 1, 2
)

const zstdWindow = 1 << 20

// opening is a frame header with a 1 MiB window, and no size or checksum.
func (*zstdCodec) opening() []byte { return []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3} }

// ending is an empty last block.
func (*zstdCodec) ending() []byte { return []byte{zstdLastBlock, 0, 0} }

func appendZstdBlock(dst []byte, kind, size int, content []byte) []byte {
	header := size<<3 | kind<<1
	return append(append(dst, byte(header), byte(header>>8), byte(header>>16)), content...)
}

func (c *zstdCodec) appendPiece(dst, data []byte, first bool) (_ []byte, err error) {
	if len(data) == 0 {
		return dst, nil
	}
	if c.encoder == nil {
		c.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
		if err != nil {
			return nil, err
		}
	}
	c.frame = c.encoder.EncodeAll(data, c.frame[:0])
	return c.appendBlocks(dst, c.frame, data, first), nil
}

// appendBlocks appends the blocks of a frame of data if they can continue another frame, and else raw ones.
func (c *zstdCodec) appendBlocks(dst, frame, data []byte, first bool) []byte {
	if blocks, ok := unwrap(frame); ok && (first || c.standsAlone(blocks, data)) {
		return append(dst, blocks...)
	}
	for block := range slices.Chunk(data, zstdMaxBlock) {
		dst = appendZstdBlock(dst, zstdRawBlock, len(block), block)
	}
	return dst
}

// unwrap returns a frame's blocks, of which none is marked as the last any more.
func unwrap(frame []byte) (_ []byte, ok bool) {
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(frame)
	if err != nil || header.WindowSize > zstdWindow || header.DictionaryID != 0 {
		return nil, false
	}
	for end := 0; end+zstdBlockHeader <= len(blocks); {
		block := blocks[end:]
		size := (int(block[0]) | int(block[1])<<8 | int(block[2])<<16) >> 3
		last := block[0]&zstdLastBlock != 0
		if block[0]>>1&3 == zstdRunBlock {
			size = 1
		}
		block[0] &^= zstdLastBlock
		end += zstdBlockHeader + size
		if last {
			return blocks[:min(end, len(blocks))], end <= len(blocks)
		}
	}
	return nil, false
}

// standsAlone reports whether blocks decode to data without the initial repeat offsets. It
// decodes them after a run of one byte, into which all repeat offsets point.
func (c *zstdCodec) standsAlone(blocks, data []byte) bool {
	// No literals, and three matches of 3 bytes at a distance of 2^17 - 3.
	const threeMatches, matchedBytes = "\x00\x03\x54\x00\x11\x00\x00\x00\x00\x00\x00\x00\x08", 9
	var err error
	if c.decoder == nil {
		if c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return false
		}
	}
	c.trial = appendZstdBlock(append(c.trial[:0], c.opening()...), zstdRunBlock, zstdMaxBlock, []byte{0xa5})
	c.trial = appendZstdBlock(c.trial, zstdCompressedBlock, len(threeMatches), []byte(threeMatches))
	c.trial = append(append(c.trial, blocks...), c.ending()...)
	c.decoded, err = c.decoder.DecodeAll(c.trial, c.decoded[:0])
	return err == nil && bytes.Equal(c.decoded[zstdMaxBlock+matchedBytes:], data)
}

func (*zstdCodec) newReader(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
