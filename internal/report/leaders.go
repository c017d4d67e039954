package report

import "sort"

// leaders keeps the least count of the values that it is offered.
type leaders[T any] struct {
	count   int
	compare func(a, b *T) int
	values  []T
	// full says that values[count-1] is a value to beat.
	full bool
}

func (l *leaders[T]) offer(value *T) {
	if l.full && l.compare(value, &l.values[l.count-1]) >= 0 {
		return
	}
	if l.values == nil { // growing by steps would leave several times as much garbage
		l.values = make([]T, 0, 2*min(l.count, rowsPerPass))
	}
	l.values = append(l.values, *value)
	if len(l.values)/2 == l.count {
		l.trim()
		l.full = true
	}
}

// take returns the leaders in order, valid until the next offer, and starts over.
func (l *leaders[T]) take() []T {
	l.trim()
	values := l.values
	l.values, l.full = l.values[:0], false
	return values
}

func (l *leaders[T]) trim() {
	sort.Sort(l)
	l.values = l.values[:min(len(l.values), l.count)]
}

// Sorting through sort.Interface compares the large values where they lie.

func (l *leaders[T]) Len() int           { return len(l.values) }
func (l *leaders[T]) Less(i, j int) bool { return l.compare(&l.values[i], &l.values[j]) < 0 }
func (l *leaders[T]) Swap(i, j int)      { l.values[i], l.values[j] = l.values[j], l.values[i] }
