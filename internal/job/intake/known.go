package intake

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

// knownFiles are those of a store's ledger.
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
	k.byID[f.ID], k.lastID = f, max(k.lastID, f.ID)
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
// path. Each copy has its own, so that none is read again. They are few, or else
// a file that is renamed at every rotation would get ever more.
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

// A status spares reading a file again. It has hashes of its path, and of its size
// and times. The second is 0 if those may fail to show a change.
type status struct{ path, state uint64 }

func statusOf(in *Input) status {
	if !in.HasPath() || in.Store() != nil {
		return status{}
	}
	path, _ := filepath.Abs(in.Name())
	s := status{path: xxhash.Sum64String(path)}
	file, err := os.Open(in.Name())
	if err != nil {
		return s // reading it says why
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return s
	}
	modified, changed := info.ModTime().UnixNano(), archive.ChangeTime(file)
	// Another write within one tick of the file system's clock would leave the times as they are.
	tick := 20 * time.Millisecond
	if max(modified, changed)%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(0, max(modified, changed))).Abs() > tick {
		s.state = xxhash.Sum64(column.AppendWords(nil, uint64(info.Size()), uint64(modified), uint64(changed)))
	}
	return s
}

// How a file ends is noted as an offset times 4, plus one of these. Frozen.
const (
	endsCut     = 1
	endsDamaged = 2
	faultKinds  = 4
)

// faultOf returns 0 unless an error is about a file's content.
func faultOf(end error) uint64 {
	if cut, ok := errors.AsType[*pcapio.CutError](end); ok {
		return uint64(cut.Offset)*faultKinds + endsCut
	}
	if damage, ok := errors.AsType[*pcapio.DamageError](end); ok {
		return uint64(damage.Offset)*faultKinds + endsDamaged
	}
	return 0
}

// errorOf is the reverse of faultOf.
func errorOf(name string, fault uint64) error {
	offset := int64(fault / faultKinds)
	switch fault % faultKinds {
	case endsCut:
		return &pcapio.CutError{Name: name, Offset: offset}
	case endsDamaged:
		return &pcapio.DamageError{Name: name, Offset: offset, Cause: "the packets before that are stored; use --salvage to add those after it"}
	}
	return nil
}

func errChanged(name string) error {
	return fmt.Errorf("%s was replaced while it was read, so some of its packets may be lost; record more often, or keep more files in the ring", name)
}
