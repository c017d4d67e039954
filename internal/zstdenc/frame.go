// Package zstdenc makes zstd frames (RFC 8878) of packet records.
//
// A general compressor spends most of its time on packets searching encrypted
// payload, which has no matches, and headers, whose matches are known. So this
// package has a small encoder of its own. It compares each record's headers with
// the last ones of their kind, and searches only payload that looks as if it will
// shrink.
//
// Every frame stands alone, and has its content's size and checksum. An Encoder
// keeps nothing that it is given, and is for one goroutine at a time. Its output
// is the same on every processor.
package zstdenc

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	frameMagic = "\x28\xb5\x2f\xfd"
	// frameFlags announces a four-byte content size, a single segment and a checksum.
	frameFlags      = 2<<6 | 1<<5 | 1<<2
	blockHeaderSize = 3
	// BlockBytes is the most content that a block of a frame may have.
	BlockBytes = 128 << 10

	rawBlock        = 0
	runBlock        = 1
	compressedBlock = 2
	// isLast is the bit of a block's header that ends the frame.
	isLast = 1
)

// Bound returns how much room appending a frame of this much content may need.
func Bound(size int) int { return size + size>>10 + 64 + Slack }

// A Record describes the next bytes of a frame's content.
type Record struct {
	Size uint32
	// Headers is how many of the bytes are not payload.
	Headers uint16
	// Kind is equal for records whose headers are likely to be alike.
	Kind uint8
}

// An Encoder makes compressed frames, each by Begin, one Add or more, and End.
// The zero Encoder is ready.
type Encoder struct {
	matcher matcher
	block   blockEncoder

	frame []byte
	// start and lastBlock are the offsets in frame of its header and its last block.
	start, lastBlock int
	sequences        int
	goal             Goal
}

// A Goal says how to weigh a frame's size against speed. A longer frame compresses better,
// but a query must decode a whole frame to get one packet.
type Goal uint8

// The goals.
const (
	// A Quick frame grows only while it is quick to decode, or takes much of its
	// content from its earlier blocks.
	Quick Goal = iota
	// A Small frame grows while its content compresses well.
	Small
	// A Smallest frame grows without limit, and is several times slower to make.
	Smallest
)

// shouldGrow judges by the last Add whether the frame should take more records.
func (e *Encoder) shouldGrow(addedBytes, addedFrameBytes int) bool {
	const quickSequences, farShare = 4 << 10, 8
	usesEarlierBlocks := e.matcher.farBytes*farShare > addedBytes
	if e.goal == Smallest || usesEarlierBlocks {
		return true
	}
	compressesWell := addedFrameBytes < addedBytes-addedBytes/4
	return compressesWell && (e.goal == Small || e.sequences < quickSequences)
}

// Begin starts a frame at the end of dst.
func (e *Encoder) Begin(dst []byte, goal Goal) {
	e.frame = appendFrameHeader(dst, 0)
	e.start = len(dst)
	e.sequences = 0
	e.goal = goal
	e.matcher.startFrame(goal == Smallest)
}

// Add compresses the next records. Src is all of the frame's content so far, and ends with
// them. They must fit in a block, unless there is only one. If they are thought to be
// opaque, that is encrypted or compressed, their payload is searched only in long steps.
// Add reports whether the frame should take more records.
func (e *Encoder) Add(src []byte, records []Record, opaque bool) (more bool) {
	m := &e.matcher
	start := len(m.src)
	before := len(e.frame)
	m.setContent(src)
	for at := start; at < len(src); at += BlockBytes {
		end := min(len(src), at+BlockBytes)
		if len(src)-start > BlockBytes {
			records = []Record{{Size: uint32(end - at)}}
		}
		e.lastBlock = len(e.frame)
		e.frame = e.appendBlock(e.frame, at, end, records, opaque)
		e.sequences += m.count
	}
	return e.shouldGrow(len(src)-start, len(e.frame)-before)
}

// End finishes the frame, and returns the dst of Begin with the frame appended.
func (e *Encoder) End() []byte {
	frame, content := e.frame, e.matcher.src
	e.frame, e.matcher.src = nil, nil
	frame[e.lastBlock] |= isLast
	appendFrameHeader(frame[:e.start], len(content))
	return appendChecksum(frame, content)
}

// appendBlock appends the frame's content from start to end.
func (e *Encoder) appendBlock(dst []byte, start, end int, records []Record, opaque bool) []byte {
	m := &e.matcher
	content := m.src[start:end]
	recent := m.recent
	opaque = opaque && mostlyOpaque(content, records)
	m.matchBlock(start, records, opaque)
	header := len(dst)
	body := len(dst) + blockHeaderSize
	dst = e.block.append(slices.Grow(dst, Bound(len(content)))[:body], content, m.list[:m.count], opaque)
	if len(dst)-body < len(content) {
		append24(dst[:header], blockHeader(compressedBlock, len(dst)-body, false))
		return dst
	}
	m.recent = recent // a decoder never sees these sequences
	return append(append24(dst[:header], blockHeader(rawBlock, len(content), false)), content...)
}

// AppendRaw appends a frame of raw blocks. The caller appends the content in its
// final place, which spares a copy.
func AppendRaw(dst []byte, appendContent func(dst []byte) []byte) []byte {
	start := len(dst)
	dst = append24(appendFrameHeader(dst, 0), 0)
	first := len(dst)
	dst = appendContent(dst)
	content := dst[first:]
	if len(content) > BlockBytes {
		return appendRawBlocks(dst[:start], slices.Clone(content))
	}
	append24(appendFrameHeader(dst[:start], len(content)), blockHeader(rawBlock, len(content), true))
	return appendChecksum(dst, content)
}

func appendRawBlocks(dst, src []byte) []byte {
	dst = appendFrameHeader(dst, len(src))
	for rest, last := src, false; !last; {
		size := min(len(rest), BlockBytes)
		last = size == len(rest)
		dst = append(append24(dst, blockHeader(rawBlock, size, last)), rest[:size]...)
		rest = rest[size:]
	}
	return appendChecksum(dst, src)
}

func appendFrameHeader(dst []byte, contentSize int) []byte {
	return binary.LittleEndian.AppendUint32(append(append(dst, frameMagic...), frameFlags), uint32(contentSize))
}

func appendChecksum(dst, content []byte) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(xxhash.Sum64(content)))
}

func blockHeader(kind, size int, last bool) int {
	header := size<<3 | kind<<1
	if last {
		header |= isLast
	}
	return header
}

func append24(dst []byte, value int) []byte {
	return append(dst, byte(value), byte(value>>8), byte(value>>16))
}
