package container

// A Queue is a first-in, first-out queue in a ring buffer.
type Queue[T any] struct {
	ring        []T // its length is a power of two
	head, count int
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return q.count }

// At returns the value that has i others before it. The pointer is valid until
// the next Push or Pop.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Front returns the oldest value, as At(0) does.
func (q *Queue[T]) Front() *T { return q.At(0) }

// Push adds a value at the back.
func (q *Queue[T]) Push(value T) {
	if q.count == len(q.ring) {
		larger := make([]T, max(2, 2*len(q.ring)))
		copied := copy(larger, q.ring[q.head:])
		copy(larger[copied:], q.ring[:q.head])
		q.ring = larger
		q.head = 0
	}
	*q.At(q.count) = value
	q.count++
}

// Pop removes and returns the oldest value.
func (q *Queue[T]) Pop() T {
	var zero T
	value := *q.Front()
	*q.Front() = zero
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.count--
	return value
}
