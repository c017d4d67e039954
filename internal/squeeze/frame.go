// Package squeeze makes zstd frames (RFC 8878) of packet records.
//
// A general compressor spends most of its time on packets searching encrypted
// payload, which has no matches, and headers, whose matches are known. So this
// package has a small encoder of its own. It compares each record's headers with
// the last ones of their kind, and searches only payload that looks as if it will
// shrink. klauspost/compress takes what is larger than a block.
//
// Every frame stands alone, and has its content's size and checksum. An Encoder
// keeps nothing that it is given, and is for one goroutine at a time.
package squeeze

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

const (
	frameMagic = "\x28\xb5\x2f\xfd"
	// frameFlags announces a four-byte content size, a single segment and a checksum.
	frameFlags      = 2<<6 | 1<<5 | 1<<2
	blockHeaderSize = 3
	maxBlockBytes   = 128 << 10

	rawBlock        = 0
	compressedBlock = 2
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

// An Encoder makes compressed frames. The zero Encoder is ready.
type Encoder struct {
	matcher matcher
	general *zstd.Encoder
}

// Append appends a frame of records, which must add up to src. If they are
// thought to be opaque, their payload shrinks only where it is repeated whole.
func (e *Encoder) Append(dst, src []byte, records []Record, opaque bool) []byte {
	if len(src) > maxBlockBytes {
		return e.appendLarge(dst, src)
	}
	src = slices.Grow(src, Slack)
	clear(src[len(src):][:Slack]) // what an earlier frame left there would steer the search
	opaque = opaque && mostlyOpaque(src, records)
	e.matcher.match(src, records, opaque)
	start := len(dst)
	dst = appendFrameHeader(slices.Grow(dst, Bound(len(src))), src)
	block := len(dst) + blockHeaderSize
	dst = e.matcher.appendBlock(dst[:block], src, opaque)
	if len(dst)-block >= len(src) {
		return appendRawBlocks(dst[:start], src)
	}
	append24(dst[:block-blockHeaderSize], blockHeader(compressedBlock, len(dst)-block, true))
	return appendChecksum(dst, src)
}

func (e *Encoder) appendLarge(dst, src []byte) []byte {
	if e.general == nil {
		// The options are constant and valid.
		e.general, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(maxBlockBytes), zstd.WithLowerEncoderMem(true))
	}
	return e.general.EncodeAll(src, dst)
}

// AppendRaw appends a frame of raw blocks. The caller appends the content in its
// final place, which spares a copy.
func AppendRaw(dst []byte, appendContent func(dst []byte) []byte) []byte {
	start := len(dst)
	dst = append24(appendFrameHeader(dst, nil), 0)
	first := len(dst)
	dst = appendContent(dst)
	content := dst[first:]
	if len(content) > maxBlockBytes {
		return appendRawBlocks(dst[:start], slices.Clone(content))
	}
	append24(appendFrameHeader(dst[:start], content), blockHeader(rawBlock, len(content), true))
	return appendChecksum(dst, content)
}

func appendRawBlocks(dst, src []byte) []byte {
	dst = appendFrameHeader(dst, src)
	for rest, last := src, false; !last; {
		size := min(len(rest), maxBlockBytes)
		last = size == len(rest)
		dst = append(append24(dst, blockHeader(rawBlock, size, last)), rest[:size]...)
		rest = rest[size:]
	}
	return appendChecksum(dst, src)
}

func appendFrameHeader(dst, content []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(append(dst, frameMagic...), frameFlags), uint32(len(content)))
}

func appendChecksum(dst, content []byte) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(xxhash.Sum64(content)))
}

func blockHeader(kind, size int, last bool) int {
	header := size<<3 | kind<<1
	if last {
		header |= 1
	}
	return header
}

func append24(dst []byte, value int) []byte {
	return append(dst, byte(value), byte(value>>8), byte(value>>16))
}
