package container

// Generations is a map that forgets: it keeps what was set since the last
// rotation but one. The zero value is empty.
type Generations[K comparable, V any] struct {
	// Newer has what was set since the last rotation, and Older what was set before it. No key is in both.
	Newer, Older map[K]V
}

// Get returns a key's value, without making it last longer.
func (g *Generations[K, V]) Get(key K) (value V, found bool) {
	value, found = g.Newer[key]
	if !found {
		value, found = g.Older[key]
	}
	return value, found
}

// Set stores a value in the newer generation.
func (g *Generations[K, V]) Set(key K, value V) {
	if g.Newer == nil {
		g.Newer = map[K]V{}
	}
	g.Newer[key] = value
	delete(g.Older, key)
}

// Delete removes a key.
func (g *Generations[K, V]) Delete(key K) {
	delete(g.Newer, key)
	delete(g.Older, key)
}

// Len returns the number of keys.
func (g *Generations[K, V]) Len() int { return len(g.Newer) + len(g.Older) }

// Rotate forgets the older generation, and begins a new one.
func (g *Generations[K, V]) Rotate() { g.Newer, g.Older = nil, g.Newer }
