package metadata

import (
	"iter"

	"github.com/capsplit/capsplit/split/session"
)

// A fileList lists files by the addresses in their keys.
type fileList struct {
	// pages never move, so growing copies nothing.
	pages []*[fileListPage]session.Key
	count int
	// byAddress covers the first indexed files. It is made only on demand.
	byAddress map[address][]*session.Key
	indexed   int
}

const fileListPage = 512

func (l *fileList) add(file *session.Key) {
	if l.count%fileListPage == 0 {
		l.pages = append(l.pages, new([fileListPage]session.Key))
	}
	l.pages[l.count/fileListPage][l.count%fileListPage] = *file
	l.count++
}

// from yields each address of each file, beginning with the file at an index.
func (l *fileList) from(first int) iter.Seq2[address, *session.Key] {
	return func(yield func(address, *session.Key) bool) {
		for i := first; i < l.count; i++ {
			file := &l.pages[i/fileListPage][i%fileListPage]
			for _, a := range appendEnds(make([]address, 0, 2), &file.Flow) {
				if !yield(a, file) {
					return
				}
			}
		}
	}
}

// having returns the files whose keys hold an address.
func (l *fileList) having(wanted address) []*session.Key {
	if l.byAddress == nil {
		l.byAddress = map[address][]*session.Key{}
	}
	for a, file := range l.from(l.indexed) {
		l.byAddress[a] = append(l.byAddress[a], file)
	}
	l.indexed = l.count
	return l.byAddress[wanted]
}
