package pool

import (
	"math"
	"unsafe"

	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/split/session"
)

// A Run is records of one bucket that follow each other both in a window and in
// memory. It is all that most packets need on their way from a reader to a file,
// and it is small because it passes from one core's cache to another's.
type Run struct {
	Key  session.ShortKey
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

// NoState is a State that no file has.
const NoState = math.MaxUint32

// lookahead is how many runs are looked up at a time.
const lookahead = 32

// WriteRuns writes each run to the first file of its bucket, if that has this
// State. It gives any other run to its caller, by its place and with that file.
// LongKeys is the list to which the runs' keys may refer.
func (p *Pool) WriteRuns(runs []Run, longKeys []session.Key, state uint32, other func(place int, file *File) error) error {
	for first := 0; first < len(runs); first += lookahead {
		some := runs[first:min(first+lookahead, len(runs))]
		p.expect(some)
		for i := range some {
			// The file may have been forgotten since, or its place given to another.
			run, file := &some[i], p.likely[i%lookahead]
			var err error
			if file != nil && file.held && p.HasRoom() && file.isFor(run, longKeys) {
				file.active = true
			} else if file, err = p.BucketOf(run, longKeys); err != nil {
				return err
			}
			offset, lent := p.lenders.offsetOf(run.Bytes())
			switch {
			case file.State != state:
				err = other(first+i, file)
			case lent && file.borrowed.hasPlace() && run.size < directSize && file.waiting() < writeSize-directSize:
				p.putLoan(&file.borrowed, offset, int(run.size)) // as Write would, without a call
			default:
				err = p.Write(file, run.Bytes())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) isFor(run *Run, longKeys []session.Key) bool {
	if run.Key.IsLong() {
		return f.Key.Equal(&longKeys[run.Key.Place()])
	}
	return f.short == run.Key
}

// BucketOf is Bucket for a run.
func (p *Pool) BucketOf(run *Run, longKeys []session.Key) (*File, error) {
	if run.Key.IsLong() {
		return p.Bucket(&longKeys[run.Key.Place()], run.Hash)
	}
	key := run.Key.Key()
	return p.Bucket(&key, run.Hash)
}

// expect finds the likely files of some runs. A run's bytes, its file and the end
// of that file's buffer are anywhere in memory. Each loop here takes one step
// towards them for all the runs, so that their cache misses overlap.
func (p *Pool) expect(runs []Run) {
	const firstBytes = 256 // from there on, the processor sees by itself what a copy will need
	var hashes [lookahead]uint32
	for i := range runs {
		hashes[i] = runs[i].Hash
	}
	p.files.Likely(hashes[:len(runs)], p.likely[:])
	if _, lent := p.lenders.offsetOf(runs[0].Bytes()); lent {
		p.expectLoans(p.likely[:len(runs)])
		return
	}
	var pieces [2 * lookahead][]byte
	count := 0
	for i := range runs {
		data := runs[i].Bytes()
		data = data[:min(len(data), firstBytes)]
		pieces[count] = data
		count++
		if file := p.likely[i]; file != nil {
			room := p.chunks.room(&file.copied)
			pieces[count] = room[:min(len(room), len(data))]
			count++
		}
	}
	memory.PrefetchEach(pieces[:count])
}
