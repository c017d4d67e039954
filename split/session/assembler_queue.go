package session

import (
	"iter"
	"slices"
)

// A heldSegment is both in the queue, by age, and in its direction's skew heap,
// by position. Once it is done, it leaves the heap but stays in the queue until its deadline.
type heldSegment struct {
	segment
	at          int64
	deadline    uint64
	left, right *heldSegment
	direction   *direction
	done        bool
}

// before orders segments by position, and then by arrival.
func (s *heldSegment) before(other *heldSegment) bool {
	return s.at < other.at || s.at == other.at && s.deadline < other.deadline
}

// mergeHeaps joins two heaps, either of which may be nil.
func mergeHeaps(a, b *heldSegment) (root *heldSegment) {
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
	dropped  int           // how many of them have left the queue
	data     []byte
}

// A holdQueue stores segments in order of arrival. They all wait equally long, so
// memory is reused from the old end, with at most one allocation for each page.
type holdQueue struct {
	head, tail, free *page
}

// hold copies a segment into the queue and adds it to its direction's heap.
//
// It never divides a segment at the end of a page. The second part would have a later
// position, so which of two overlapping segments wins would depend on what other sessions hold.
func (q *holdQueue) hold(d *direction, at int64, s segment, deadline uint64) {
	p := q.lastPage()
	if start := len(p.data); start+len(s.data) <= pageBytes {
		p.data = append(p.data, s.data...)
		s.data = p.data[start:]
	} else {
		s.data = slices.Clone(s.data)
		p.data = p.data[:pageBytes] // the page counts as full
	}
	p.segments = append(p.segments, heldSegment{segment: s, at: at, deadline: deadline, direction: d})
	d.waiting = mergeHeaps(d.waiting, &p.segments[len(p.segments)-1])
}

// lastPage returns the last page, after adding one if it is full.
func (q *holdQueue) lastPage() *page {
	if p := q.tail; p != nil && len(p.segments) < pageSegments && len(p.data) < pageBytes {
		return p
	}
	p := q.free
	if p == nil {
		p = &page{segments: make([]heldSegment, 0, pageSegments), data: make([]byte, 0, pageBytes)}
	}
	q.free = p.next
	p.next = nil
	if q.tail == nil {
		q.head = p
	} else {
		q.tail.next = p
	}
	q.tail = p
	return p
}

// oldest returns the first segment, or nil.
func (q *holdQueue) oldest() *heldSegment {
	if q.head == nil {
		return nil
	}
	return &q.head.segments[q.head.dropped]
}

func (q *holdQueue) dropOldest() {
	p := q.head
	p.dropped++
	if p.dropped < len(p.segments) {
		return
	}
	q.head = p.next
	if q.head == nil {
		q.tail = nil
	}
	clear(p.segments) // the last may have data of its own
	*p = page{next: q.free, segments: p.segments[:0], data: p.data[:0]}
	q.free = p
}

func (q *holdQueue) all() iter.Seq[*heldSegment] {
	return func(yield func(*heldSegment) bool) {
		for p := q.head; p != nil; p = p.next {
			for i := p.dropped; i < len(p.segments); i++ {
				if !yield(&p.segments[i]) {
					return
				}
			}
		}
	}
}
