package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// An interfaceID counts a capture's distinct interfaces. Sections that repeat
// a declaration, as joined files do, share one.
type interfaceID uint32

type declaration struct {
	index uint32 // in its section, which keeps twins there apart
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

	files recent[session.Key, fileInterfaces]
	// ages counts, up to keptEpochs, the epochs that ended while all were listed.
	ages int
}

func newInterfaces(stream bool) interfaces {
	return interfaces{stream: stream, ids: map[declaration]interfaceID{}, section: map[*pcapio.Interface]interfaceID{}}
}

func (t *interfaces) listsAll() bool { return t.stream && len(t.ids) > 1 }

func (t *interfaces) age() {
	if t.listsAll() {
		t.files.age()
		t.ages = min(t.ages+1, keptEpochs)
	}
}

// hasForgotten reports whether it is no longer known what a file has declared.
func (t *interfaces) hasForgotten(file *session.Key) bool {
	if t.ages < keptEpochs {
		return false
	}
	_, listed := t.files.get(*file)
	return !listed
}

func (t *interfaces) beginSection() { clear(t.section) }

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
		if id != 0 || t.listsAll() {
			t.files.set(*file, fileInterfaces{first: id})
		}
		return format.AppendInterface(dst, from), 0
	}
	if len(t.ids) == 1 {
		return dst, 0
	}
	declared, current := t.files.now[*file]
	if !current && t.listsAll() {
		declared, _ = t.files.get(*file)
		t.files.set(*file, declared)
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
		t.files.set(*file, declared)
	}
	index = uint32(len(declared.others)) + 1
	declared.others[id] = index
	return format.AppendInterface(dst, from), index
}
