package decompress

import (
	"bytes"

	"github.com/klauspost/compress/zstd"
)

// Memory estimates what sequential decoding will hold, from the first few KiB of the
// stream. A later member may need more.
func (f Format) Memory(head []byte) int {
	head = afterSkippable(head)
	switch f {
	case Gzip:
		return bufferBytes + inflaterBytes
	case Zstd:
		var header zstd.Header
		if header.Decode(head) != nil || header.Skippable {
			header.WindowSize = usualWindowBytes
		}
		return int(min(zstdWindow(header), maxWindowBytes)) + zstdWorkBytes
	case LZ4:
		block := 8 << 20 // of a legacy frame
		if bytes.HasPrefix(head, []byte(lz4Magic)) && len(head) > 5 {
			block = 1 << (8 + 2*(head[5]>>4&7))
		}
		return 4*bufferBytes + 2*block
	case XZ:
		return 4*bufferBytes + xzDictionary(head)
	default: // a word for each byte of bzip2's largest block
		return bufferBytes + 4*900_000
	}
}

// usualWindowBytes is assumed where the head does not tell.
const usualWindowBytes = 8 << 20

func afterSkippable(head []byte) []byte {
	for size := SkippableSize(head); size > 0 && size <= int64(len(head)); size = SkippableSize(head) {
		head = head[size:]
	}
	return head
}

// xzDictionary reads the first block's header, whose last filter is LZMA2:
//
//	size | flags | sizes, other filters | 0x21 | 1 | dictionary | padding | CRC-32
func xzDictionary(head []byte) int {
	const streamHeader, largestCode = 12, 30 // which stands for maxWindowBytes
	if len(head) <= streamHeader {
		return usualWindowBytes
	}
	header := head[streamHeader:min(streamHeader+4*int(head[streamHeader]), len(head))]
	at := bytes.LastIndex(header, []byte{0x21, 1})
	if at < 0 || at+2 == len(header) {
		return usualWindowBytes
	}
	code := int(min(header[at+2], largestCode))
	return (2 | code&1) << (code/2 + 11)
}
