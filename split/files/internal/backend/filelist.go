package backend

import (
	"hash/maphash"

	"github.com/capsplit/capsplit/internal/memory"
)

// A FileList records the files that a store has written in a directory, so that they can be
// checked or removed later. It lists the first files, and keeps only a checksum of the rest.
type FileList struct {
	Listed []Entry
	// Sum covers all files, the listed ones too.
	Sum NameSum
}

// A fileIndex fills a FileList, and looks files up in it. It is dropped with its store,
// whereas the lists of many sets may be kept until the end of a run.
type fileIndex struct {
	*FileList
	maxListed int
	// indexes finds a name in Listed. It lacks the first, since many sets have only one file.
	indexes map[string]int
	// unlisted is a Bloom filter with one bit for the hash of each file that is not listed.
	unlisted []uint32
}

// An Entry is a file with the size that it should have.
type Entry struct {
	Name string
	Size int64
	// Earlier is its size before this run.
	Earlier int64
}

const (
	notListed    = -1
	unlistedBits = 1 << 23
)

// HasUnlisted reports whether some files are covered only by Sum.
func (l *FileList) HasUnlisted() bool { return uint64(len(l.Listed)) < l.Sum.Count }

// index returns a file's index in Listed, or notListed.
func (l *fileIndex) index(name string) int {
	if index := l.indexes[name]; index < len(l.Listed) && l.Listed[index].Name == name {
		return index
	}
	return notListed
}

// mayHave is true for every file that was added. It may be true for others, more often as
// the filter fills.
func (l *fileIndex) mayHave(name string, hash uint32) bool {
	inFilter := l.unlisted != nil && l.unlisted[hash%unlistedBits/32]&(1<<(hash%32)) != 0
	return inFilter || l.index(name) != notListed
}

// add records a file with its present size, and returns its index or notListed.
func (l *fileIndex) add(name string, hash uint32, size int64) int {
	l.Sum = l.Sum.Plus(SumOf(name))
	if len(l.Listed) >= l.maxListed {
		if l.unlisted == nil {
			l.unlisted = memory.Zeroed[uint32](unlistedBits / 32)
		}
		l.unlisted[hash%unlistedBits/32] |= 1 << (hash % 32)
		return notListed
	}
	index := len(l.Listed)
	l.Listed = append(l.Listed, Entry{Name: name, Size: size, Earlier: size})
	if index == 1 {
		l.indexes = map[string]int{}
	}
	if index > 0 {
		l.indexes[name] = index
	}
	return index
}

// undoAdd takes back the last call of add.
func (l *fileIndex) undoAdd(name string, index int) {
	l.Sum = l.Sum.minus(SumOf(name))
	if index != notListed {
		delete(l.indexes, name)
		l.Listed = l.Listed[:index]
	}
}

// A NameSum is a checksum of a set of names that does not depend on their order.
type NameSum struct{ Count, Hash uint64 }

var sumSeed = maphash.MakeSeed()

// SumOf returns the sum of one name.
func SumOf(name string) NameSum { return NameSum{1, maphash.String(sumSeed, name)} }

// Plus returns the sum of both sets.
func (s NameSum) Plus(other NameSum) NameSum {
	return NameSum{s.Count + other.Count, s.Hash + other.Hash}
}

func (s NameSum) minus(other NameSum) NameSum {
	return NameSum{s.Count - other.Count, s.Hash - other.Hash}
}
