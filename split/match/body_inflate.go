package match

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/capsplit/capsplit/pcapio/decompress"
)

// A compressed body is searched up to MaxBodyBytes of content, and up to MaxBodyRatio
// times its own size. That ratio does not apply to its first FreeBodyBytes.
const (
	MaxBodyBytes  = 64 << 20
	MaxBodyRatio  = 100
	FreeBodyBytes = 2 << 20
)

// An inflater decompresses one body after another, and reuses its memory.
type inflater struct {
	in      *bufio.Reader
	decoder decompress.BodyInflater
	out     []byte
}

func newInflater() *inflater {
	return &inflater{in: bufio.NewReaderSize(nil, decompress.BodyBufferBytes), out: make([]byte, 32<<10)}
}

// inflate gives the content of a body to use, until that returns false. It reports whether a
// limit left some out. A body that is cut off or corrupt has the content before the fault.
func (z *inflater) inflate(body io.Reader, size int64, c coding, use func([]byte) bool) (isOverLimit bool) {
	content := z.open(body, c)
	room := min(MaxBodyBytes, max(FreeBodyBytes, MaxBodyRatio*size))
	for content != nil {
		n, err := content.Read(z.out)
		if !use(z.out[:min(int64(n), room)]) {
			return false
		}
		room -= int64(n)
		if room < 0 || err != nil {
			break
		}
	}
	return room < 0
}

// open returns nil if the body is not what its header says. Servers mix up gzip and
// zlib, and mean raw deflate by deflate as often as zlib.
func (z *inflater) open(body io.Reader, c coding) io.Reader {
	z.in.Reset(body)
	head, _ := z.in.Peek(2)
	switch {
	case len(head) < 2:
		return nil
	case string(head) == "\x1f\x8b":
		return z.decoder.Gzip(z.in)
	case isZlibHeader(head): // its checksum is of no use here
		_, _ = z.in.Discard(len(head))
	case c != deflated:
		return nil
	}
	return z.decoder.Deflate(z.in)
}

func isZlibHeader(head []byte) bool {
	const method, deflate, check = 0x8f, 8, 31
	return head[0]&method == deflate && binary.BigEndian.Uint16(head)%check == 0
}
