package repair

import (
	"context"

	"github.com/capsplit/capsplit/pcapio"
)

// A cursor is a read position in one source.
type cursor struct {
	source pcapio.Source
	batch  pcapio.Batch
	// packet and block are the indexes in batch of the next of each.
	packet, block int
	unifierInput  pcapio.UnifierInput

	// time is that of the next packet, and position orders cursors with equal times.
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
	c.source = nil
	c.batch = pcapio.Batch{}
	c.packet = 0
	c.block = 0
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

// A cursorHeap is a min-heap of cursors by time, each with its owner. Unlike
// container/heap, it compares without a call through an interface.
type cursorHeap[T any] []heapEntry[T]

type heapEntry[T any] struct {
	*cursor
	owner T
}

func (q cursorHeap[T]) heapify() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.siftDown(i)
	}
}

// siftDown restores the heap after the time of the cursor at i has grown.
func (q cursorHeap[T]) siftDown(i int) {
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

// updateFront restores the heap after the front cursor has moved to another packet.
func (q cursorHeap[T]) updateFront() {
	c := q[0].cursor
	c.time = c.batch.Packets[c.packet].Time()
	q.siftDown(0)
}

func (q *cursorHeap[T]) pop() {
	last := len(*q) - 1
	(*q)[0], (*q)[last] = (*q)[last], heapEntry[T]{}
	*q = (*q)[:last]
	q.siftDown(0)
}
