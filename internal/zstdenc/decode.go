package zstdenc

import "github.com/klauspost/compress/zstd"

// NewDecoder returns a decoder of frames with at most this much content, for one
// goroutine. Its DecodeAll never grows the buffer that it is given.
func NewDecoder(maxContent uint64) *zstd.Decoder {
	// The options are constant and valid.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxContent))
	return decoder
}
