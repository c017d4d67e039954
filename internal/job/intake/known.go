package intake

import (
	"slices"

	"github.com/capsplit/capsplit/archive/store"
)

// knownFiles indexes the files of a store's ledger.
type knownFiles struct {
	byID     map[uint64]store.File
	byHead   map[uint64][]uint64
	byStatus map[status]uint64
	lastID   uint64
}

func newKnownFiles(files []store.File) *knownFiles {
	k := &knownFiles{byID: make(map[uint64]store.File, len(files)), byHead: map[uint64][]uint64{}, byStatus: map[status]uint64{}}
	for _, f := range files {
		k.put(f)
	}
	return k
}

func (k *knownFiles) newID() uint64 {
	k.lastID++
	return k.lastID
}

func (k *knownFiles) put(f store.File) {
	old, found := k.byID[f.ID]
	if !found {
		k.byHead[f.Head] = append(k.byHead[f.Head], f.ID)
	}
	delete(k.byStatus, status{old.Path, old.Status})
	if f.Status != 0 {
		k.byStatus[status{f.Path, f.Status}] = f.ID
	}
	k.byID[f.ID] = f
	k.lastID = max(k.lastID, f.ID)
}

// withHead returns the files that begin with one packet.
func (k *knownFiles) withHead(head uint64) (files []store.File) {
	for _, id := range k.byHead[head] {
		files = append(files, k.byID[id])
	}
	return files
}

// copiesOf returns the files that have the same packets as one.
func (k *knownFiles) copiesOf(f *store.File) []store.File {
	return slices.DeleteFunc(k.withHead(f.Head), func(other store.File) bool { return other.Packets != f.Packets || other.Digest != f.Digest })
}

// idForCopy returns the ID under which to note that a known file has been found at a
// path. Each copy has its own, so that none is read again. Their number is limited,
// since a file that is renamed at every rotation would otherwise get ever more.
func (k *knownFiles) idForCopy(f *store.File, path uint64) uint64 {
	const maxCopies = 4
	copies := k.copiesOf(f)
	if i := slices.IndexFunc(copies, func(other store.File) bool { return other.Path == path || other.Status == 0 }); i >= 0 {
		return copies[i].ID
	}
	if len(copies) >= maxCopies {
		return copies[maxCopies-1].ID
	}
	return k.newID()
}
