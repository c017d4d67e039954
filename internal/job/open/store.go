package open

import (
	"fmt"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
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
