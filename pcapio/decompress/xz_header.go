package decompress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/capsplit/capsplit/pcapio/decompress/internal/xzfilter"
)

// The header of a block of xz, whose last filter is LZMA2:
//
//	size | flags | size of LZMA2 | size of content | for each filter: ID, size, properties | zeros | CRC-32
const (
	xzMoreFilters    = 0x03
	xzReservedFlags  = 0x3c
	xzHasStoredSize  = 0x40
	xzHasContentSize = 0x80

	xzLZMA2Filter    = 0x21
	xzDictionaryCode = 30 // the largest that is read, which stands for maxWindowBytes

	// xzWorkBytes is about what a decoder takes beside the dictionary.
	xzWorkBytes = 128 << 10
)

var (
	errXZHeader = errors.New("invalid block header")
	errXZOption = XZ.unsupported("a filter or option that capsplit does not decode, such as --arm64 or --riscv", "")
)

type xzHeader struct {
	stored, content int64 // -1 if not given
	filters         []xzfilter.Filter
	dictionary      int
}

func (h xzHeader) forecast() forecast {
	return forecast{memory: h.dictionary + xzWorkBytes, content: int(min(max(h.content, 0), maxMemberBytes+1))}
}

func xzHeaderSize(first byte) int { return xzAlignment * (int(first) + 1) }

// beginsWithXZHeader goes by the checksum, since a block has no magic number.
func beginsWithXZHeader(data []byte) bool {
	return len(data) > 0 && data[0] != 0 && xzHeaderSize(data[0]) <= len(data) && endsWithItsCRC(data[:xzHeaderSize(data[0])])
}

func findXZBlock(window []byte, offset int64) int {
	for at := int(-offset & (xzAlignment - 1)); at+1 < len(window); at += xzAlignment {
		if window[at+1]&xzReservedFlags == 0 && beginsWithXZHeader(window[at:]) {
			return 8 * at
		}
	}
	return -1
}

// parseXZHeader refuses what it does not know as unsupported, since the checksum shows
// that it is no damage.
func parseXZHeader(block []byte) (xzHeader, error) {
	h := xzHeader{stored: -1, content: -1}
	if !beginsWithXZHeader(block) {
		return h, errXZHeader
	}
	flags, fields := block[1], bytes.NewBuffer(block[2:xzHeaderSize(block[0])-crc32.Size])
	if flags&xzReservedFlags != 0 {
		return h, errXZOption
	}
	sound := true
	number := func() int64 {
		n, err := binary.ReadUvarint(fields)
		sound = sound && err == nil && int64(n) >= 0
		return max(int64(n), 0)
	}
	filter := func() (id uint64, properties []byte) {
		return uint64(number()), fields.Next(int(min(number(), maxHeaderBytes)))
	}
	if flags&xzHasStoredSize != 0 {
		h.stored = number()
	}
	if flags&xzHasContentSize != 0 {
		h.content = number()
	}
	allKnown := true
	for range flags & xzMoreFilters {
		f, known := xzfilter.Parse(filter())
		h.filters, allKnown = append(h.filters, f), allKnown && known
	}
	slices.Reverse(h.filters) // into the order in which they are undone
	id, properties := filter()
	switch {
	case !sound:
		return h, errXZHeader
	case !allKnown || id != xzLZMA2Filter || len(properties) != 1 || !allZero(fields.Bytes()):
		return h, errXZOption
	case properties[0] > xzDictionaryCode:
		return h, XZ.windowTooLarge("")
	}
	code := int(properties[0])
	h.dictionary = (2 | code&1) << (code/2 + 11)
	return h, nil
}

func allZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
