package pool

import (
	"unsafe"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/prefetch"
)

// A Run is records of one bucket that follow each other both in a window and in
// memory. It is all that most packets need on their way from a reader to a file,
// and it is small because it passes from one core's cache to another's.
type Run struct {
	Key  bucket.ShortKey
	data *byte
	size uint32
	Hash uint32
	// First is the place in the window of the first of Count packets.
	First uint32
	Count uint16
	// Second is set if this is the second bucket of that packet.
	Second bool
}

// SetBytes starts the run with one record.
func (r *Run) SetBytes(record []byte) {
	r.data, r.size, r.Count = unsafe.SliceData(record), uint32(len(record)), 1
}

// Bytes returns the records.
func (r *Run) Bytes() []byte { return unsafe.Slice(r.data, r.size) }

// Extend adds the next record, if it lies where the run ends in the same memory.
func (r *Run) Extend(last, record []byte) bool {
	const maxCount, maxSize = 1<<16 - 1, 1 << 30
	end := len(last) + len(record)
	if r.Count == maxCount || r.size > maxSize || end > cap(last) || &last[:end][len(last)] != &record[0] {
		return false
	}
	r.size, r.Count = r.size+uint32(len(record)), r.Count+1
	return true
}

// Lookahead is how many runs Expect takes at a time.
const Lookahead = 32

// Expect looks up the next few runs for Expected. A run's bytes, its file and the
// end of that file's buffer are anywhere in memory. Each loop here takes one step
// towards them for all the runs, so that their cache misses overlap.
func (p *Pool) Expect(runs []Run) {
	const firstBytes = 256 // from there on, the processor sees by itself what a copy will need
	runs = runs[:min(len(runs), Lookahead)]
	var pieces [2 * Lookahead][]byte
	for i := range runs {
		p.likely[i] = p.files.Likely(runs[i].Hash)
	}
	count := 0
	for i := range runs {
		data := runs[i].Bytes()
		data = data[:min(len(data), firstBytes)]
		pieces[count] = data
		count++
		if file := p.likely[i]; file != nil {
			room := p.chunks.room(&file.pending)
			pieces[count] = room[:min(len(room), len(data))]
			count++
		}
	}
	prefetch.Each(pieces[:count])
}

// Expected is Bucket for the run that had this place in the last call of Expect.
// LongKeys is the list to which the run's key may refer.
func (p *Pool) Expected(place int, run *Run, longKeys []bucket.Key) (*File, error) {
	// The file may have been forgotten since, or its place given to another.
	file := p.likely[place]
	usable := file != nil && file.held && p.hasRoom()
	if run.Key.IsLong() {
		if key := &longKeys[run.Key.Place()]; !usable || !file.Key.Equal(key) {
			return p.Bucket(key, run.Hash)
		}
	} else if !usable || file.short != run.Key {
		key := run.Key.Key()
		return p.Bucket(&key, run.Hash)
	}
	file.active = true
	return file, nil
}
