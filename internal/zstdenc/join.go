package zstdenc

import (
	"errors"
	"io"
)

// An EditableFile can be changed in place.
type EditableFile interface {
	io.ReaderAt
	io.WriterAt
}

// JoinStreams makes one frame of a file's first and the stream that was appended to it at an
// offset. It overwrites the end of one and the header of the other with empty blocks, so the
// file's size and content stay the same. It does nothing unless all before the offset is one
// stream, since another program's frame may have a size, a checksum or a smaller window.
func JoinStreams(file EditableFile, offset int64) error {
	const seam = StreamEnd + StreamHeader
	seamAt := offset - int64(len(StreamEnd))
	var buffer [len(seam)]byte
	has := func(text string, at int64) (bool, error) {
		size, err := file.ReadAt(buffer[:len(text)], at)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return string(buffer[:size]) == text, err
	}
	if ok, err := has(StreamHeader, 0); !ok {
		return err
	}
	if at, err := lastBlockAt(file, seamAt); at != seamAt || err != nil {
		return err
	}
	if ok, err := has(seam, seamAt); !ok {
		return err
	}
	_, err := file.WriteAt(make([]byte, len(seam)), seamAt) // a header of zeros is an empty raw block
	return err
}

// lastBlockAt returns the offset of a stream's last block, or of its first from limit on.
func lastBlockAt(stream io.ReaderAt, limit int64) (at int64, err error) {
	var header [blockHeaderSize]byte
	for at = int64(len(StreamHeader)); at < limit; {
		if _, err := stream.ReadAt(header[:], at); err != nil || header[0]&isLast != 0 {
			return at, err
		}
		size := (int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16) >> 3
		if header[0]>>1&3 == runBlock {
			size = 1
		}
		at += blockHeaderSize + size
	}
	return at, nil
}
