package metadata

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// An interfaceID numbers a capture's distinct interfaces. Sections that repeat
// a declaration, as joined files do, share one.
type interfaceID uint32

type declaration struct {
	index uint32 // in its section, which may declare two equal interfaces
	block string
}

// fileInterfaces is what the last section of a file has declared.
type fileInterfaces struct {
	first  interfaceID
	others map[interfaceID]uint32 // to their indexes
}

// interfaces knows which interfaces each file has declared, under which indexes.
//
// A file that is not listed has only the capture's first interface, so the usual
// capture costs no memory. A stream of several interfaces must forget files, and
// so lists all that are active. One that returns later begins a new section.
type interfaces struct {
	stream  bool
	ids     map[declaration]interfaceID
	section map[*pcapio.Interface]interfaceID
	last    *pcapio.Interface
	lastID  interfaceID

	files container.Generations[session.Key, fileInterfaces]
	// rotations counts, up to keptEpochs, the epochs that ended while all files were listed.
	rotations int
}

func newInterfaces(stream bool) interfaces {
	return interfaces{stream: stream, ids: map[declaration]interfaceID{}, section: map[*pcapio.Interface]interfaceID{}}
}

func (t *interfaces) listsAllFiles() bool { return t.stream && len(t.ids) > 1 }

// rotate ends an epoch of a stream.
func (t *interfaces) rotate() {
	if t.listsAllFiles() {
		t.files.Rotate()
		t.rotations = min(t.rotations+1, keptEpochs)
	}
}

// hasForgotten reports whether it is no longer known what a file has declared.
func (t *interfaces) hasForgotten(file *session.Key) bool {
	if t.rotations < keptEpochs {
		return false
	}
	_, listed := t.files.Get(*file)
	return !listed
}

func (t *interfaces) beginSection() { clear(t.section) }

// identify returns an interface's ID, and gives it one if it is new.
func (t *interfaces) identify(format pcapio.PcapngFormat, from *pcapio.Interface) interfaceID {
	if from == t.last {
		return t.lastID
	}
	id, known := t.section[from]
	if !known {
		key := declaration{from.Index, string(format.AppendInterface(nil, from))}
		id, known = t.ids[key]
		if !known {
			id = interfaceID(len(t.ids))
			t.ids[key] = id
		}
		t.section[from] = id
	}
	t.last, t.lastID = from, id
	return id
}

// declare appends an interface's block unless the file has it, and returns its
// index in the file.
func (t *interfaces) declare(dst []byte, format pcapio.PcapngFormat, file *session.Key, from *pcapio.Interface, isNew bool) (_ []byte, index uint32) {
	id := t.identify(format, from)
	if isNew {
		if id != 0 || t.listsAllFiles() {
			t.files.Set(*file, fileInterfaces{first: id})
		}
		return format.AppendInterface(dst, from), 0
	}
	if len(t.ids) == 1 {
		return dst, 0
	}
	declared, current := t.files.Newer[*file]
	if !current && t.listsAllFiles() {
		declared, _ = t.files.Get(*file)
		t.files.Set(*file, declared)
	}
	if id == declared.first {
		return dst, 0
	}
	index, known := declared.others[id]
	if known {
		return dst, index
	}
	if declared.others == nil {
		declared.others = map[interfaceID]uint32{}
		t.files.Set(*file, declared)
	}
	index = uint32(len(declared.others)) + 1
	declared.others[id] = index
	return format.AppendInterface(dst, from), index
}
