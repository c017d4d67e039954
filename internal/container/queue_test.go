package container

import "testing"

func TestKeepsOrderWhileGrowingAroundTheRing(t *testing.T) {
	var q Queue[int]
	next := 0
	for i := range 1000 {
		q.Push(i)
		if i%3 == 0 {
			if got := q.Pop(); got != next {
				t.Fatalf("popped %d, want %d", got, next)
			}
			next++
		}
		if q.Len() > 0 && (*q.Front() != next || *q.At(q.Len() - 1) != i) {
			t.Fatalf("holds %d to %d, want %d to %d", *q.Front(), *q.At(q.Len() - 1), next, i)
		}
	}
}
