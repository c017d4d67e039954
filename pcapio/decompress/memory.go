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
		return bufferBytes + xzForecast(head[min(xzStreamHeader, len(head)):]).memory
	default:
		return bufferBytes + bzip2Forecast(streamHeader(head)).memory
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
