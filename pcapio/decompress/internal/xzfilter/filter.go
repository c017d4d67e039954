// Package xzfilter undoes the filters that xz can apply before it compresses: delta, and
// those for machine code that xz had before version 5.4.
package xzfilter

import (
	"encoding/binary"
	"io"
)

// A Filter restores content, a unit at a time. It serves one block.
type Filter struct {
	// restore changes the unit that data begins with, and returns how far to move on.
	restore   func(data []byte, address uint32) int
	unitBytes int
	address   uint32
}

const deltaID = 3

// Parse returns the filter that a block's header names, if it is known.
func Parse(id uint64, properties []byte) (f Filter, known bool) {
	if id == deltaID && len(properties) == 1 {
		return Filter{restore: newDelta(properties[0]), unitBytes: 1}, true
	}
	f, known = branchFilter(id)
	if len(properties) == 4 {
		f.address = binary.LittleEndian.Uint32(properties)
		return f, known
	}
	return f, known && len(properties) == 0
}

// newDelta adds to each byte the one at a distance, which is given less one.
func newDelta(distance byte) func([]byte, uint32) int {
	var history [256]byte
	return func(data []byte, address uint32) int {
		data[0] += history[byte(address)-distance-1]
		history[byte(address)] = data[0]
		return 1
	}
}

// NewReader returns the restored content of a source.
func (f Filter) NewReader(source io.Reader) io.Reader { return &reader{Filter: f, source: source} }

type reader struct {
	Filter
	source io.Reader
	err    error
	buffer [4096]byte
	// buffer[returned:restored] is ready, and buffer[restored:filled] is less than a unit.
	returned, restored, filled int
}

func (r *reader) Read(buffer []byte) (int, error) {
	for r.returned == r.restored {
		if r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(buffer, r.buffer[r.returned:r.restored])
	r.returned += n
	return n, nil
}

func (r *reader) advance() {
	kept := copy(r.buffer[:], r.buffer[r.restored:r.filled])
	n, err := r.source.Read(r.buffer[kept:])
	r.returned, r.restored, r.filled, r.err = 0, 0, kept+n, err
	for r.filled-r.restored >= r.unitBytes {
		step := r.restore(r.buffer[r.restored:], r.address)
		r.restored += step
		r.address += uint32(step)
	}
	if err == io.EOF { // the last bytes are stored as they are
		r.restored = r.filled
	}
}
