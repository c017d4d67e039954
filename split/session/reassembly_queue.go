package session

import (
	"iter"
)

// A heldSegment is both in the queue, by age, and in its direction's skew heap,
// by position. It stays in the queue after it is done.
type heldSegment struct {
	segment
	at          int64
	deadline    uint64
	left, right *heldSegment
	direction   *direction
	done        bool
}

// before puts the first to arrive ahead among segments at one position.
func (s *heldSegment) before(other *heldSegment) bool {
	return s.at < other.at || s.at == other.at && s.deadline < other.deadline
}

// merge joins two heaps, either of which may be nil.
func merge(a, b *heldSegment) (root *heldSegment) {
	link := &root
	for a != nil && b != nil {
		if b.before(a) {
			a, b = b, a
		}
		*link, link = a, &a.left
		a, a.right = a.right, a.left
	}
	*link = a
	if a == nil {
		*link = b
	}
	return root
}

const (
	pageBytes    = 128 << 10
	pageSegments = pageBytes / packetCost
)

// A page stores consecutive segments of a queue.
type page struct {
	next     *page
	segments []heldSegment // never outgrows its capacity, so pointers stay valid
	dropped  int
	data     []byte
}

// A queue stores segments in order of arrival. They all wait equally long, so
// memory is reused from the old end, with no allocation for a segment.
type queue struct {
	head, tail, free *page
}

// hold copies a segment into the queue and adds it to its direction's heap.
func (q *queue) hold(d *direction, at int64, s segment, deadline uint64) {
	for {
		c := q.room()
		part, start := s, len(c.data)
		fits := min(len(s.data), pageBytes-start)
		c.data = append(c.data, s.data[:fits]...)
		part.data = c.data[start:]
		if fits < len(s.data) {
			part.length, part.fin = uint32(fits), false
		}
		c.segments = append(c.segments, heldSegment{segment: part, at: at, deadline: deadline, direction: d})
		d.waiting = merge(d.waiting, &c.segments[len(c.segments)-1])
		if fits == len(s.data) {
			return
		}
		s.data, s.length, at = s.data[fits:], s.length-part.length, at+int64(fits)
	}
}

// room returns the last page, after adding one if it is full.
func (q *queue) room() *page {
	if c := q.tail; c != nil && len(c.segments) < pageSegments && len(c.data) < pageBytes {
		return c
	}
	c := q.free
	if c == nil {
		c = &page{segments: make([]heldSegment, 0, pageSegments), data: make([]byte, 0, pageBytes)}
	}
	q.free, c.next = c.next, nil
	if q.tail == nil {
		q.head = c
	} else {
		q.tail.next = c
	}
	q.tail = c
	return c
}

// oldest returns the first segment, or nil.
func (q *queue) oldest() *heldSegment {
	if q.head == nil {
		return nil
	}
	return &q.head.segments[q.head.dropped]
}

func (q *queue) dropOldest() {
	c := q.head
	c.dropped++
	if c.dropped < len(c.segments) {
		return
	}
	q.head = c.next
	if q.head == nil {
		q.tail = nil
	}
	*c = page{next: q.free, segments: c.segments[:0], data: c.data[:0]}
	q.free = c
}

func (q *queue) all() iter.Seq[*heldSegment] {
	return func(yield func(*heldSegment) bool) {
		for c := q.head; c != nil; c = c.next {
			for i := c.dropped; i < len(c.segments); i++ {
				if !yield(&c.segments[i]) {
					return
				}
			}
		}
	}
}
