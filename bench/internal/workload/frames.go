package workload

import (
	"encoding/binary"
	"errors"
	"os"

	"github.com/klauspost/compress/zstd"
)

// FrameBytes returns the size of a zstd file without its skippable frames, in which an archive keeps all but the packets.
func FrameBytes(path string) (total int64, err error) {
	const blockHeader, checksum, repeatedByte = 3, 4, 1
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for at := 0; at < len(data); {
		var h zstd.Header
		if err := h.Decode(data[at:]); err != nil {
			return 0, err
		}
		end := at + h.HeaderSize + int(h.SkippableSize)
		for last := h.Skippable; !last; {
			if end+blockHeader > len(data) {
				return 0, errors.New("a zstd frame is cut short")
			}
			block := int(binary.LittleEndian.Uint16(data[end:])) | int(data[end+2])<<16
			size := block >> 3
			last = block&1 != 0
			if block>>1&3 == repeatedByte {
				size = 1
			}
			end += blockHeader + size
		}
		if h.HasCheckSum {
			end += checksum
		}
		if !h.Skippable {
			total += int64(end - at)
		}
		at = end
	}
	return total, nil
}
