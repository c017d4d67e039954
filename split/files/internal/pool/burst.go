package pool

import (
	"math"
	"unsafe"

	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/split/session"
)

// A Burst is records of one bucket that follow each other both in a batch and in memory.
// It is all that most packets need on their way from a reader to a file. It is kept small
// because it passes from one core's cache to another's.
type Burst struct {
	Key  session.ShortKey
	data *byte
	size uint32
	Hash uint32
	// First is the index in the batch of the first of Count packets.
	First uint32
	Count uint16
	// Second is set if this is the second bucket of that packet.
	Second bool
}

// SetBytes starts the burst with one record.
func (b *Burst) SetBytes(record []byte) {
	b.data = unsafe.SliceData(record)
	b.size = uint32(len(record))
	b.Count = 1
}

// Bytes returns the records.
func (b *Burst) Bytes() []byte { return unsafe.Slice(b.data, b.size) }

// Extend adds the next record, if it lies where the burst ends in the same memory.
func (b *Burst) Extend(last, record []byte) bool {
	const maxCount, maxSize = 1<<16 - 1, 1 << 30
	end := len(last) + len(record)
	if b.Count == maxCount || b.size > maxSize || end > cap(last) || &last[:end][len(last)] != &record[0] {
		return false
	}
	b.size += uint32(len(record))
	b.Count++
	return true
}

// NoState is a State that no file has.
const NoState = math.MaxUint32

// lookahead is how many bursts are looked up at a time.
const lookahead = 32

// WriteBursts writes each burst to the first file of its bucket, if that file has this
// State. Otherwise it calls other with the burst's index and the file. LongKeys is the list
// to which the bursts' keys may refer.
func (p *Pool) WriteBursts(bursts []Burst, longKeys []session.Key, state uint32, other func(index int, file *File) error) error {
	for first := 0; first < len(bursts); first += lookahead {
		some := bursts[first:min(first+lookahead, len(bursts))]
		p.prefetch(some)
		for i := range some {
			// The file may have been forgotten since, or its slot given to another.
			burst := &some[i]
			file := p.likely[i%lookahead]
			var err error
			if file != nil && file.held && p.HasRoom() && file.isFor(burst, longKeys) {
				file.active = true
			} else if file, err = p.BucketOf(burst, longKeys); err != nil {
				return err
			}
			offset, mapped := p.mappings.offsetOf(burst.Bytes())
			switch {
			case file.State != state:
				err = other(first+i, file)
			case mapped && file.pending.hasSlot() && burst.size < directSize && file.waiting() < writeSize-directSize:
				p.putSpan(&file.pending, offset, int(burst.size)) // as Write would, without a call
			default:
				err = p.Write(file, burst.Bytes())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteLeading writes some of the first bursts to one file, at least one, and returns how
// many. It gathers small ones, so that they are copied only once and then written at once.
func (p *Pool) WriteLeading(file *File, bursts []Burst) (count int, err error) {
	if len(bursts) == 1 || bursts[0].size >= directSize {
		return 1, p.Write(file, bursts[0].Bytes())
	}
	pieces := p.pieces[:0]
	for size := uint32(0); len(pieces) < len(bursts) && size < writeSize && bursts[len(pieces)].size < directSize; {
		size += bursts[len(pieces)].size
		pieces = append(pieces, bursts[len(pieces)].Bytes())
	}
	p.pieces, p.leading = pieces, memory.Gather(p.leading[:0], pieces)
	return len(pieces), p.Write(file, p.leading)
}

func (f *File) isFor(burst *Burst, longKeys []session.Key) bool {
	if burst.Key.IsLong() {
		return f.Key.Equal(&longKeys[burst.Key.Position()])
	}
	return f.short == burst.Key
}

// BucketOf is Bucket for a burst.
func (p *Pool) BucketOf(burst *Burst, longKeys []session.Key) (*File, error) {
	if burst.Key.IsLong() {
		return p.Bucket(&longKeys[burst.Key.Position()], burst.Hash)
	}
	key := burst.Key.Key()
	return p.Bucket(&key, burst.Hash)
}

// prefetch fills p.likely with the probable file of each burst. A burst's bytes, its file
// and the end of that file's buffer may each miss the cache. Each loop here takes one step
// for all the bursts, so that the misses overlap.
func (p *Pool) prefetch(bursts []Burst) {
	const firstBytes = 256 // from there on, the processor's own prefetcher follows the copy
	var hashes [lookahead]uint32
	for i := range bursts {
		hashes[i] = bursts[i].Hash
	}
	p.files.Likely(hashes[:len(bursts)], p.likely[:])
	if _, mapped := p.mappings.offsetOf(bursts[0].Bytes()); mapped {
		p.prefetchSpans(p.likely[:len(bursts)])
		return
	}
	var pieces [2 * lookahead][]byte
	count := 0
	for i := range bursts {
		data := bursts[i].Bytes()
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
