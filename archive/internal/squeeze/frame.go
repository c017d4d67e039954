// Package squeeze makes zstd frames (RFC 8878) of packet records.
//
// Most traffic is encrypted, and a general compressor spends most of its time
// looking for matches in payload that has none. For such packets this package
// has a small encoder of its own, which compares each record's headers with the
// last ones that went the same way and copies the payload as it is. All else
// goes to klauspost/compress.
//
// Every frame stands alone, and has its content's size and checksum. An Encoder
// keeps nothing that it is given, and is for one goroutine at a time.
package squeeze

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

const (
	frameMagic = "\x28\xb5\x2f\xfd"
	// frameFlags announces a four-byte content size, a single segment and a checksum.
	frameFlags      = 2<<6 | 1<<5 | 1<<2
	blockHeaderSize = 3
	mostBlockBytes  = 128 << 10

	rawBlock        = 0
	compressedBlock = 2
)

// Bound returns how much room appending a frame of this much content may need.
func Bound(size int) int { return size + size>>10 + 64 + Slack }

// An Encoder makes compressed frames. The zero Encoder is ready.
type Encoder struct {
	general   *zstd.Encoder
	sequences sequences
	// payloads has where a payload that begins with some bytes was last seen.
	payloads [1 << payloadHashBits]uint32
}

// Append appends a frame of any content.
func (e *Encoder) Append(dst, src []byte) []byte {
	if e.general == nil {
		// The options are constant and valid.
		e.general, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(mostBlockBytes), zstd.WithLowerEncoderMem(true))
	}
	return e.general.EncodeAll(src, dst)
}

// AppendRaw appends a frame that holds its content as it is, in raw blocks.
func AppendRaw(dst, src []byte) []byte {
	dst = appendFrameHeader(dst, src)
	for rest, last := src, false; !last; {
		size := min(len(rest), mostBlockBytes)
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
