package metadata

import (
	"iter"

	"github.com/capsplit/capsplit/split/session"
)

// A roster lists files by the addresses in their keys.
type roster struct {
	// pages never move, so growing copies nothing.
	pages []*[rosterPage]session.Key
	count int
	// byAddress covers the first indexed files. It is made only on demand.
	byAddress map[address][]*session.Key
	indexed   int
}

const rosterPage = 512

func (r *roster) add(file *session.Key) {
	if r.count%rosterPage == 0 {
		r.pages = append(r.pages, new([rosterPage]session.Key))
	}
	r.pages[r.count/rosterPage][r.count%rosterPage] = *file
	r.count++
}

// from yields each address of each file, but for the files before first.
func (r *roster) from(first int) iter.Seq2[address, *session.Key] {
	return func(yield func(address, *session.Key) bool) {
		for i := first; i < r.count; i++ {
			file := &r.pages[i/rosterPage][i%rosterPage]
			for _, a := range appendEnds(make([]address, 0, 2), &file.Flow) {
				if !yield(a, file) {
					return
				}
			}
		}
	}
}

// having returns the files whose keys hold an address.
func (r *roster) having(wanted address) []*session.Key {
	if r.byAddress == nil {
		r.byAddress = map[address][]*session.Key{}
	}
	for a, file := range r.from(r.indexed) {
		r.byAddress[a] = append(r.byAddress[a], file)
	}
	r.indexed = r.count
	return r.byAddress[wanted]
}
