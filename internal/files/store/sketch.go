package store

// A sketch is a set of hashes in fixed memory. It may claim one that it was never
// given, more often as it fills, but never denies one that it was.
type sketch struct {
	// The first hashes go into few bits, so that a small run touches few pages.
	first, rest bitSet
	count       int
}

const (
	firstHashes = 1 << 13
	firstBits   = 32 * firstHashes
	restBits    = 1 << 23
)

func (s *sketch) add(hash uint32) {
	if s.count < firstHashes {
		s.first.add(hash, firstBits)
		s.count++
	} else {
		s.rest.add(hash, restBits)
	}
}

func (s *sketch) mayHave(hash uint32) bool { return s.first.has(hash) || s.rest.has(hash) }

type bitSet []uint32

func (b *bitSet) add(hash uint32, bits int) {
	if *b == nil {
		*b = make(bitSet, bits/32)
	}
	(*b)[hash/32%uint32(len(*b))] |= 1 << (hash % 32)
}

func (b bitSet) has(hash uint32) bool {
	return b != nil && b[hash/32%uint32(len(b))]&(1<<(hash%32)) != 0
}
