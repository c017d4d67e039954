package decompress

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic       = "\x28\xb5\x2f\xfd"
	zstdBlockHeader = 3
	zstdRunBlock    = 1 // the type of a block that repeats one byte
	zstdChecksum    = 4
	// zstdWorkBytes is about what the library takes beside the window.
	zstdWorkBytes = 2 << 20
)

// isOldZstd knows the formats of zstd 0.2 to 0.7.
func isOldZstd(head []byte) bool {
	return len(head) >= magicBytes && head[0] >= 0x22 && head[0] < zstdMagic[0] && string(head[1:magicBytes]) == zstdMagic[1:]
}

var zstdFrames = memberFormat{
	find:       findMagic(zstdMagic),
	newFraming: func() framing { return plainGaps(skipSkippableFrames) },
	newDecoder: func() memberDecoder { return new(zstdDecoder) },
}

type zstdDecoder struct {
	frame   zstdFrame
	library *zstd.Decoder
	started bool // the frame has given content
}

func skipSkippableFrames(stored *bufio.Reader) error {
	for {
		head, err := stored.Peek(magicBytes)
		switch {
		case len(head) == 0:
			return err
		case !hasSkippableMagic(head):
			return notEOF(err)
		}
		head, err = stored.Peek(SkippableHeader)
		if err == nil {
			_, err = io.CopyN(io.Discard, stored, SkippableSize(head))
		}
		if err != nil {
			return notEOF(err)
		}
	}
}

func (z *zstdDecoder) begin(in *input, _ streamHeader) (forecast, error) {
	header, err := peekZstdHeader(in.Reader)
	if err != nil {
		return forecast{}, err
	}
	window := zstdWindow(header)
	if header.DictionaryID != 0 {
		return forecast{}, Zstd.unsupported(fmt.Sprintf("the dictionary with ID %d", header.DictionaryID), " -D DICTIONARY")
	}
	if window > maxWindowBytes {
		return forecast{}, Zstd.windowTooLarge(" --long=31")
	}
	if z.library == nil {
		// With a concurrency of 1 the library starts no goroutine, and needs no Close.
		z.library, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return forecast{}, err
		}
	}
	z.frame = zstdFrame{stored: in.Reader, left: header.HeaderSize, hasChecksum: header.HasCheckSum}
	z.started = false
	return forecast{memory: int(window) + zstdWorkBytes}, z.library.Reset(&z.frame)
}

func zstdWindow(header zstd.Header) uint64 {
	if header.SingleSegment {
		return header.FrameContentSize
	}
	return header.WindowSize
}

// peekZstdHeader waits for no more than the header, whatever its size.
func peekZstdHeader(stored *bufio.Reader) (header zstd.Header, err error) {
	for size := magicBytes; ; size++ {
		head, err := stored.Peek(size)
		switch {
		case err != nil:
			return header, err
		case isOldZstd(head):
			return header, Zstd.unsupported("a format from before zstd 0.8", "")
		case string(head[:magicBytes]) != zstdMagic:
			return header, Zstd.notAMember(head)
		}
		err = header.Decode(head)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			return header, err
		}
	}
}

func (z *zstdDecoder) Read(buffer []byte) (int, error) {
	n, err := z.library.Read(buffer)
	if n == 0 && (errors.Is(err, zstd.ErrCRCMismatch) || errors.Is(err, io.ErrUnexpectedEOF)) {
		// A bad or missing checksum is reported ahead of the frame's last block.
		return z.library.Read(buffer)
	}
	z.started = z.started || n > 0
	if err != nil && !z.started && !errors.Is(err, io.EOF) && !errors.Is(err, zstd.ErrCRCMismatch) {
		err = Zstd.perhapsDictionary(err)
	}
	return n, err
}

// A zstdFrame yields the bytes of one frame. The library would go on to the next.
type zstdFrame struct {
	stored            *bufio.Reader
	left              int // the unread bytes of the header or the block
	last, hasChecksum bool
}

func (f *zstdFrame) Read(buffer []byte) (int, error) {
	if f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		header, err := f.stored.Peek(zstdBlockHeader)
		if err != nil {
			return 0, notEOF(err)
		}
		fields := int(header[0]) | int(header[1])<<8 | int(header[2])<<16
		f.last = fields&1 != 0
		f.left = zstdBlockHeader + fields>>3
		if fields>>1&3 == zstdRunBlock {
			f.left = zstdBlockHeader + 1
		}
		if f.last && f.hasChecksum {
			f.left += zstdChecksum
		}
	}
	n, err := f.stored.Read(buffer[:min(len(buffer), f.left)])
	f.left -= n
	return n, notEOF(err)
}
