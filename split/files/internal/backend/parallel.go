package backend

import (
	"runtime"
	"sync"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	// pieceBytes is the most that a piece holds, unless it is a single record.
	pieceBytes = 512 << 10
	// maxPieces bounds the memory, at about 2.5 MiB for each.
	maxPieces = 12
)

// A parallelCompressor compresses one file on several cores. It cuts the file into pieces of
// as many whole records as fit, so the bytes depend neither on the number of cores nor on how
// the records were divided among the calls of add. Only flush ends a piece early.
//
// Its methods are for one goroutine, which also does all the writing. Once one has failed,
// the others write nothing more.
type parallelCompressor struct {
	compression Compression
	write       func(packed []byte) error
	// framing has passed all that was added.
	framing pcapio.Framing
	// open is being filled, and may be nil. The busy ones are being compressed, the oldest first.
	open   *compressedPiece
	busy   container.Queue[*compressedPiece]
	idle   []*compressedPiece
	failed bool
}

// A compressedPiece has a codec of its own, so that it needs nothing from the others.
type compressedPiece struct {
	codec codec
	// framing is as it was at the start of plain.
	framing       pcapio.Framing
	plain, packed []byte
	err           error
	done          sync.WaitGroup
}

func (p *compressedPiece) oversized() bool { return len(p.plain) > 2*pieceBytes }

// begin is called once, before add.
func (c *parallelCompressor) begin(framing pcapio.Framing) {
	c.framing = framing
	c.open = c.emptyPiece()
	c.open.packed = append(c.open.packed, c.open.codec.opening()...)
}

// add takes whole records. If the framing finds none in data, it counts as one.
func (c *parallelCompressor) add(data []byte) error {
	for !c.failed {
		if data = data[c.fill(data):]; len(data) == 0 {
			break
		}
		// Two more pieces than cores keep those busy while one is written and filled.
		ahead := min(runtime.GOMAXPROCS(0)+1, maxPieces-1)
		if c.open.oversized() {
			ahead = 0
		}
		c.submit()
		if err := c.writeUntil(ahead); err != nil {
			return err
		}
	}
	return nil
}

// fill adds to the open piece the first records of data that fit, and returns their size.
func (c *parallelCompressor) fill(data []byte) (size int) {
	if c.open == nil {
		c.open = c.emptyPiece()
	}
	p := c.open
	start := len(p.plain)
	// The records are counted in the copy, which is in the cache.
	p.plain = append(p.plain, data[:min(len(data), max(pieceBytes-start, 0))]...)
	size = c.framing.Pass(p.plain[start:])
	switch {
	case len(p.plain)-start == len(data):
		size = len(data)
	case start+size > 0:
		p.plain = p.plain[:start+size]
	default: // one record is larger than a piece
		p.plain = p.plain[:0] // no part of it may stay if data is mapped and faults
		if size, _ = c.framing.Next(data); size == 0 {
			size = len(data)
		}
		p.plain = append(p.plain, data[:size]...)
	}
	return size
}

func (c *parallelCompressor) emptyPiece() (p *compressedPiece) {
	if last := len(c.idle) - 1; last >= 0 {
		p, c.idle = c.idle[last], c.idle[:last]
	} else {
		p = &compressedPiece{codec: newCodec(c.compression), plain: make([]byte, 0, pieceBytes)}
	}
	p.framing, p.plain, p.packed = c.framing, p.plain[:0], p.packed[:0]
	return p
}

// submit begins to compress the open piece.
func (c *parallelCompressor) submit() {
	p := c.open
	c.open = nil
	c.busy.Push(p)
	p.done.Go(func() {
		profile.Enter(profile.Spread)
		p.packed, p.err = p.codec.appendPiece(p.packed, p.plain, p.framing)
	})
}

// writeUntil writes the oldest pieces until only so many are busy. After a failure it only
// waits for the others.
func (c *parallelCompressor) writeUntil(busy int) (err error) {
	for c.busy.Len() > busy {
		p := c.busy.Pop()
		p.done.Wait()
		if c.failed {
			continue
		}
		if err = p.err; err == nil {
			err = c.write(p.packed)
		}
		if err != nil {
			c.failed, busy = true, 0
		} else if !p.oversized() {
			c.idle = append(c.idle, p)
		}
	}
	return err
}

// flush writes all that was added.
func (c *parallelCompressor) flush() error {
	if c.open != nil {
		c.submit()
	}
	return c.writeUntil(0)
}
