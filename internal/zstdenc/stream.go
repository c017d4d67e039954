package zstdenc

import "slices"

// A stream is a frame whose length is not known when it begins. It is StreamHeader, the
// results of any number of calls of AppendPiece, and StreamEnd.
const (
	// StreamHeader announces a window of streamWindow, and no size or checksum.
	StreamHeader = frameMagic + "\x00\x50"
	// StreamEnd is an empty last block.
	StreamEnd = "\x01\x00\x00"

	streamWindow = 1 << 20
)

// A PieceEncoder makes the blocks of streams. The zero PieceEncoder is ready.
type PieceEncoder struct {
	blocks Encoder
	// window has a copy of the content to which the next block may refer.
	window []byte
}

// AppendPiece appends blocks that hold src, all of which the records describe. The blocks
// refer to no earlier content, table or repeat offset, so the pieces of a stream may be made
// in any order and by different encoders.
func (e *PieceEncoder) AppendPiece(dst, src []byte, records []Record) []byte {
	e.forget()
	for len(records) > 0 {
		count, size := 1, int(records[0].Size)
		for ; count < len(records) && size+int(records[count].Size) <= BlockBytes; count++ {
			size += int(records[count].Size)
		}
		for content := range slices.Chunk(src[:size], BlockBytes) {
			if size > BlockBytes {
				dst = e.appendBlock(dst, content, []Record{{Size: uint32(len(content))}})
			} else {
				dst = e.appendBlock(dst, content, records[:count])
			}
		}
		src, records = src[size:], records[count:]
	}
	return dst
}

// forget makes the next block independent of all before it.
func (e *PieceEncoder) forget() {
	e.window = e.window[:0]
	e.blocks.matcher.startFrame(false)
	// The decoder's repeat offsets are unknown here. No match has a distance of 0.
	e.blocks.matcher.recent = repeatOffsets{}
}

func (e *PieceEncoder) appendBlock(dst, content []byte, records []Record) []byte {
	if len(e.window)+len(content) > streamWindow {
		e.forget()
	}
	start := len(e.window)
	e.window = append(slices.Grow(e.window, len(content)+Slack), content...)
	e.blocks.matcher.setContent(e.window)
	return e.blocks.appendBlock(dst, start, len(e.window), records, false)
}
