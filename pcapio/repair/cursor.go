package repair

import (
	"context"

	"github.com/capsplit/capsplit/pcapio"
)

// A cursor is the place that has been reached in one source.
type cursor struct {
	source pcapio.Source
	batch  pcapio.Batch
	// packet and block come next in batch.
	packet, block int
	strand        pcapio.Strand

	// time is that of the next packet, and position breaks a tie.
	time     pcapio.Time
	position int
}

func (c *cursor) atBlock() bool {
	return c.block < len(c.batch.Blocks) && c.batch.Blocks[c.block].Before <= c.packet
}

func (c *cursor) atPacket() bool { return c.packet < len(c.batch.Packets) && !c.atBlock() }

// input returns which input of a merge the next packet came from.
func (c *cursor) input() int { return c.batch.InputOf(c.packet) }

func (c *cursor) nextBatch(ctx context.Context) error {
	c.batch.Release()
	c.packet, c.block = 0, 0
	return c.source.Next(ctx, &c.batch)
}

func (c *cursor) close() error {
	c.batch.Release()
	source := c.source
	c.source, c.batch, c.packet, c.block = nil, pcapio.Batch{}, 0, 0
	if source == nil {
		return nil
	}
	return source.Close()
}

func (c *cursor) precedes(other *cursor) bool {
	switch {
	case c.time.Seconds != other.time.Seconds:
		return c.time.Seconds < other.time.Seconds
	case c.time.Nanos != other.time.Nanos:
		return c.time.Nanos < other.time.Nanos
	}
	return c.position < other.position
}

// A queue is a heap of cursors, each with what it belongs to, that has the
// earliest in front. Unlike container/heap it makes no call for a comparison.
type queue[T any] []queued[T]

type queued[T any] struct {
	*cursor
	owner T
}

func (q queue[T]) arrange() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
}

// sink moves a cursor whose time has grown back to its place.
func (q queue[T]) sink(i int) {
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].precedes(q[child].cursor) {
			child++
		}
		if !q[child].precedes(q[i].cursor) {
			return
		}
		q[i], q[child] = q[child], q[i]
	}
}

// retime is called when the front cursor has come to another packet.
func (q queue[T]) retime() {
	c := q[0].cursor
	c.time = c.batch.Packets[c.packet].Time()
	q.sink(0)
}

func (q *queue[T]) pop() {
	last := len(*q) - 1
	(*q)[0], (*q)[last] = (*q)[last], queued[T]{}
	*q = (*q)[:last]
	q.sink(0)
}
