package backend

import "hash/maphash"

// A Ledger is what a store has put into a directory, so that it can be checked
// later. The first files are listed, and the rest only summed up.
type Ledger struct {
	Listed []Entry
	// Sum covers all files, the listed ones too.
	Sum Sum
}

// An Entry is a file with the size that it should have.
type Entry struct {
	Name string
	Size int64
}

// A Sum stands for a set of names, in any order.
type Sum struct{ Count, Hash uint64 }

var sumSeed = maphash.MakeSeed()

// SumOf returns the sum of one name.
func SumOf(name string) Sum { return Sum{1, maphash.String(sumSeed, name)} }

// Plus returns the sum of both sets.
func (s Sum) Plus(other Sum) Sum { return Sum{s.Count + other.Count, s.Hash + other.Hash} }

func (s Sum) minus(other Sum) Sum { return Sum{s.Count - other.Count, s.Hash - other.Hash} }

// bookkeeper keeps a Ledger, and knows which files may have been begun.
type bookkeeper struct {
	*Ledger
	maxListed int
	// places finds all but the first of the listed files, since many a set has only one.
	places map[string]int
	// unlisted has a bit for the hash of each other file. It may claim a file
	// that was never begun, more often as it fills, but never denies one.
	unlisted []uint32
}

const (
	notListed    = -1
	unlistedBits = 1 << 23
)

// place returns where a file is listed, or notListed.
func (b *bookkeeper) place(name string) int {
	if place := b.places[name]; place < len(b.Listed) && b.Listed[place].Name == name {
		return place
	}
	return notListed
}

func (b *bookkeeper) mayHave(name string, hash uint32) bool {
	return b.unlisted != nil && b.unlisted[hash%unlistedBits/32]&(1<<(hash%32)) != 0 || b.place(name) != notListed
}

// begin enters a file that has this size now, and returns its place.
func (b *bookkeeper) begin(name string, hash uint32, size int64) int {
	b.Sum = b.Sum.Plus(SumOf(name))
	if len(b.Listed) >= b.maxListed {
		if b.unlisted == nil {
			b.unlisted = make([]uint32, unlistedBits/32)
		}
		b.unlisted[hash%unlistedBits/32] |= 1 << (hash % 32)
		return notListed
	}
	place := len(b.Listed)
	b.Listed = append(b.Listed, Entry{name, size})
	if place == 1 {
		b.places = map[string]int{}
	}
	if place > 0 {
		b.places[name] = place
	}
	return place
}

// cancel takes back the last call of begin.
func (b *bookkeeper) cancel(name string, place int) {
	b.Sum = b.Sum.minus(SumOf(name))
	if place != notListed {
		delete(b.places, name)
		b.Listed = b.Listed[:place]
	}
}
