package ngfile

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/bucket"
)

// An interfaceID counts a capture's distinct interfaces. Sections that repeat
// a declaration, as joined files do, share one.
type interfaceID uint32

type declaration struct {
	index uint32 // in its section, which keeps twins there apart
	block string
}

type fileInterface struct {
	file bucket.Key
	id   interfaceID
}

// fileInterfaces sums up what a file has declared. A file that has only the
// capture's first interface has the zero value, which is not stored.
type fileInterfaces struct {
	first  interfaceID
	others uint32
}

// interfaces knows which interfaces each file has declared, under which indexes.
type interfaces struct {
	ids     map[declaration]interfaceID
	section map[*pcapio.Interface]interfaceID
	last    *pcapio.Interface
	lastID  interfaceID

	files   map[bucket.Key]fileInterfaces
	indexes map[fileInterface]uint32 // of all but a file's first
}

func newInterfaces() interfaces {
	return interfaces{
		ids: map[declaration]interfaceID{}, section: map[*pcapio.Interface]interfaceID{},
		files: map[bucket.Key]fileInterfaces{}, indexes: map[fileInterface]uint32{},
	}
}

func (t *interfaces) isEmpty() bool { return len(t.ids) == 0 }

func (t *interfaces) beginSection() { clear(t.section) }

func (t *interfaces) identify(format pcapio.PcapngFormat, from *pcapio.Interface) interfaceID {
	if from == t.last {
		return t.lastID
	}
	id, known := t.section[from]
	if !known {
		key := declaration{from.Index, string(format.AppendInterface(nil, from))}
		if id, known = t.ids[key]; !known {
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
func (t *interfaces) declare(dst []byte, format pcapio.PcapngFormat, file *bucket.Key, from *pcapio.Interface, isNew bool) (_ []byte, index uint32) {
	id := t.identify(format, from)
	if isNew {
		if id != 0 {
			t.files[*file] = fileInterfaces{first: id}
		}
		return format.AppendInterface(dst, from), 0
	}
	var declared fileInterfaces
	if len(t.files) > 0 {
		declared = t.files[*file]
	}
	if id == declared.first {
		return dst, 0
	}
	index, known := t.indexes[fileInterface{*file, id}]
	if known {
		return dst, index
	}
	declared.others++
	t.files[*file], t.indexes[fileInterface{*file, id}] = declared, declared.others
	return format.AppendInterface(dst, from), declared.others
}
