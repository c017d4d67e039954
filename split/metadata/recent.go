package metadata

// A recent is a map that keeps what was stored in this epoch and the one before.
type recent[K comparable, V any] struct{ now, before map[K]V }

func (r *recent[K, V]) get(key K) (value V, found bool) {
	value, found = r.now[key]
	if !found {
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

func (r *recent[K, V]) remove(key K) {
	delete(r.now, key)
	delete(r.before, key)
}

func (r *recent[K, V]) age() { r.now, r.before = nil, r.now }
