package report

import "sort"

// A topN keeps the first count values, in the order of compare, of those that it is offered.
type topN[T any] struct {
	count   int
	compare func(a, b *T) int
	values  []T
	// full says that values[:count] is sorted, so nothing that sorts after it need be kept.
	full bool
}

func (t *topN[T]) offer(value *T) {
	if t.full && t.compare(value, &t.values[t.count-1]) >= 0 {
		return
	}
	if t.values == nil { // growing by steps would leave several times as much garbage
		t.values = make([]T, 0, 2*min(t.count, rowsPerPass))
	}
	t.values = append(t.values, *value)
	if len(t.values)/2 == t.count {
		t.trim()
		t.full = true
	}
}

// take returns the kept values in order, and empties t. They are valid until the next offer.
func (t *topN[T]) take() []T {
	t.trim()
	values := t.values
	t.values = t.values[:0]
	t.full = false
	return values
}

func (t *topN[T]) trim() {
	sort.Sort(t)
	t.values = t.values[:min(len(t.values), t.count)]
}

// Sorting through sort.Interface compares large values in place, without copying them.

func (t *topN[T]) Len() int           { return len(t.values) }
func (t *topN[T]) Less(i, j int) bool { return t.compare(&t.values[i], &t.values[j]) < 0 }
func (t *topN[T]) Swap(i, j int)      { t.values[i], t.values[j] = t.values[j], t.values[i] }
