package ngfile

import "iter"

// A recent is a map that keeps what was stored in this epoch and the one before.
type recent[K comparable, V any] struct{ now, before map[K]V }

func (r *recent[K, V]) get(key K) (value V, found bool) {
	if value, found = r.now[key]; !found {
		value, found = r.before[key]
	}
	return value, found
}

func (r *recent[K, V]) set(key K, value V) {
	if r.now == nil {
		r.now = map[K]V{}
	}
	r.now[key] = value
	delete(r.before, key)
}

// add stores a key unless it is there, and reports whether it was new.
func (r *recent[K, V]) add(key K) bool {
	value, found := r.get(key)
	if !found {
		r.set(key, value)
	}
	return !found
}

func (r *recent[K, V]) remove(key K) {
	delete(r.now, key)
	delete(r.before, key)
}

func (r *recent[K, V]) isEmpty() bool { return len(r.now)+len(r.before) == 0 }

func (r *recent[K, V]) age() { r.now, r.before = nil, r.now }

func (r *recent[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, epoch := range [...]map[K]V{r.before, r.now} {
			for key, value := range epoch {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// A recentLists is like a recent whose values are lists, except that each
// element ages on its own.
type recentLists[K comparable, V any] struct{ epochs recent[K, []V] }

func (r *recentLists[K, V]) push(key K, value V) {
	if r.epochs.now == nil {
		r.epochs.now = map[K][]V{}
	}
	r.epochs.now[key] = append(r.epochs.now[key], value)
}

func (r *recentLists[K, V]) list(key K) iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, values := range [...][]V{r.epochs.before[key], r.epochs.now[key]} {
			for _, value := range values {
				if !yield(value) {
					return
				}
			}
		}
	}
}
