package pcapio

import (
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
)

// headroomShare makes a buffer's headroom a sixteenth of its content.
const headroomShare = 16

// A readBuffer may be parsed while it is still being filled. Several batches may
// share it. The headroom before its content takes the start of a record that the
// buffer before it left unfinished.
type readBuffer struct {
	lease
	bytes    []byte
	headroom int
	filled   atomic.Int64
	// done gets one value when a pump has finished with the buffer: nil, or why
	// no other follows.
	done chan error
}

// spareBuffers holds, for all readers, the buffers whose size is a power of two.
var spareBuffers [bits.UintSize]sync.Pool

func newReadBuffer(size int) *readBuffer {
	var b *readBuffer
	spare, reusable := &spareBuffers[bits.Len(uint(size))], size&(size-1) == 0
	if reusable {
		b, _ = spare.Get().(*readBuffer)
	}
	if b == nil {
		b = &readBuffer{bytes: make([]byte, size/headroomShare+size), headroom: size / headroomShare, done: make(chan error, 1)}
		b.init(func() {
			if reusable {
				spare.Put(b)
			}
		})
	}
	b.filled.Store(int64(b.headroom))
	b.hold()
	return b
}

func (b *readBuffer) fill(from io.Reader) (err error) {
	for at := b.headroom; at < len(b.bytes) && err == nil; {
		var n int
		n, err = from.Read(b.bytes[at:])
		at += n
		b.filled.Store(int64(at))
	}
	return err
}
