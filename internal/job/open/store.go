package open

import (
	"fmt"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/split/filter"
)

// Store returns the input that is all the archives of a store. Its Info is that of one regular file.
func Store(dir string, s *store.Snapshot) *Input {
	return &Input{name: dir, store: s, info: virtualInfo{dir, s.Size(), 0}, hasInfo: true}
}

// Store returns nil unless the input is one.
func (in *Input) Store() *store.Snapshot { return in.store }

// Files returns the paths of the files that an input with a path consists of.
func (in *Input) Files() []string {
	if in.store != nil {
		return in.store.Files()
	}
	return []string{in.name}
}

// Parts returns an input for each of a store's archives that may bear on a selection,
// in order. Any other input is its own only part.
func (in *Input) Parts(selection filter.Selection) (parts []*Input) {
	if in.store == nil {
		return []*Input{in}
	}
	for _, a := range in.store.Archives(selection) {
		if a.Unfinished != nil {
			parts = append(parts, Store(a.Path, a.Unfinished))
		} else {
			parts = append(parts, &Input{name: a.Path, info: virtualInfo{a.Path, a.Size, 0}, hasInfo: true})
		}
	}
	return parts
}

func (in *Input) errStore() error {
	return fmt.Errorf("%s is a store, and this needs one file; name one of its archives", in.name)
}

func (r *inputReader) openStore(q archive.Query, salvage bool) {
	reader := r.input.store.Read(q, salvage)
	r.Source = reader
	r.archive = true
	r.origin = reader.Origin
	r.memory = archiveMemory
	if !q.Selection.IsEmpty() && len(q.Selection.IDs) == 0 {
		r.narrowed = &q.Selection
	}
}
