// Package pool gathers the bytes of many files in a fixed amount of memory, so
// that each file gets few and large writes.
//
// A bucket is written out when it has enough for an efficient write. It is also
// forgotten when it has gone quiet and another needs its place, or when it is the
// oldest and its memory is needed. Its name follows from its key, so nothing need
// be kept, and memory stays flat however many buckets pass through.
//
// Packets in a mapped input are not copied into the pool. It keeps a span for each, which
// says where the bytes are, until the file is written or the mapping must be released.
//
// A Pool and its Store are for one goroutine.
package pool

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A Store is where a pool's files go.
type Store interface {
	// Append adds data to the file. The first header bytes of data are wanted
	// only if the file is new. The data ends on a whole packet; if it cannot be
	// written whole, none of it may stay.
	Append(file *File, data []byte, header int) error
	// Forget is called when the pool drops a file that it has appended to.
	Forget(file *File) error
}

// A File is one output file of a bucket. It is valid until the next call of
// Pool.Bucket or Pool.Flush.
type File struct {
	// What every packet needs comes first, to share a cache line.
	short session.ShortKey
	// State belongs to the pool's user and Handle to its Store. Both start as 0.
	State uint32
	// held is set while the pool has the file.
	held bool
	// dirty is set if the store has yet to see something, if only that the file exists.
	// stored is set once the store has seen the file.
	dirty, stored bool
	// active is set if the bucket has had a packet since admit last looked at it.
	active bool
	// The bytes that wait are those of copied, and then those of pending.
	pending pendingSpans
	copied  chain
	Handle  uint32

	Key  *session.Key
	Hash uint32
	Part uint32
	// Header begins the file if it has to be created.
	Header []byte
	// Next is the file with the next Part number, for packets that this one cannot hold.
	Next *File
	// With its key, a file fills whole cache lines.
	_ [32]byte
}

func (f *File) waiting() int32 { return f.copied.size + f.pending.size }

// Continue returns the bucket's next file, adding it if need be.
func (f *File) Continue() *File {
	if f.Next == nil {
		f.Next = &File{Key: f.Key, Hash: f.Hash, Part: f.Part + 1}
	}
	return f.Next
}

const (
	// writeSize is the size from which a larger write is no cheaper for each byte.
	writeSize = 128 << 10
	// directSize is the size from which copying data costs more than a write of its own.
	directSize = 32 << 10
	// bytesPerBucket divides the memory to give the most buckets held at once.
	bytesPerBucket = 2 << 10
	// firstBuckets is how many are held until buckets are seen to come back.
	firstBuckets = 256
	// rememberedBuckets is how many hashes of evicted buckets are kept, to see them come back.
	rememberedBuckets = 1 << 13
	leastMemory       = 2 * directSize
)

// A Pool buffers the files of the buckets that are receiving packets.
type Pool struct {
	store  Store
	files  container.Table[session.Key, File]
	oldest container.Queue[container.ID]
	// heldBuckets grows towards maxBuckets. While it is small, files are created
	// as the input is read, and the memory in use stays in the cache.
	heldBuckets, maxBuckets int
	// forgotten has the hashes of some buckets that made way for others.
	forgotten [rememberedBuckets]uint32
	chunks    arena
	mappings  mappingRing
	// These are scratch space.
	gathered, leading, listed []byte
	pieces                    [][]byte
	likely                    [lookahead]*File
}

// New returns a pool that buffers about this many bytes. It must be closed.
func New(store Store, memory int) (*Pool, error) {
	memory = max(memory, leastMemory)
	chunks, err := newArena(memory)
	most := memory / bytesPerBucket
	return &Pool{store: store, chunks: chunks, heldBuckets: min(firstBuckets, most), maxBuckets: most}, err
}

// Bucket returns the first file of a bucket, with room for one Write.
func (p *Pool) Bucket(key *session.Key, hash uint32) (*File, error) {
	// The oldest bucket has gathered the most.
	for !p.HasRoom() {
		if err := p.evict(); err != nil {
			return nil, err
		}
	}
	if id, found := p.files.Find(key, hash); found {
		file := p.files.Value(id)
		file.active = true
		return file, nil
	}
	if p.oldest.Len() >= p.heldBuckets {
		if err := p.admit(hash); err != nil {
			return nil, err
		}
	}
	id, _ := p.files.Insert(key, hash)
	file := p.files.Value(id)
	file.Key = p.files.Key(id)
	file.Hash = hash
	file.short = key.Shorten()
	file.held = true
	p.oldest.Push(id)
	return file, nil
}

// admit makes room for one more bucket. If that was evicted before, too few are held, so
// the limit grows. Otherwise a bucket that has gone quiet is evicted, by the clock algorithm.
func (p *Pool) admit(hash uint32) error {
	if p.forgotten[hash%rememberedBuckets] == hash && p.heldBuckets < p.maxBuckets {
		p.heldBuckets = min(p.heldBuckets+p.heldBuckets/32+1, p.maxBuckets)
		return nil
	}
	for {
		file := p.files.Value(*p.oldest.Front())
		if !file.active {
			p.forgotten[file.Hash%rememberedBuckets] = file.Hash
			return p.evict()
		}
		file.active = false
		p.oldest.Push(p.oldest.Pop())
	}
}

// HasRoom reports whether one more Write needs no call of Bucket.
func (p *Pool) HasRoom() bool { return p.chunks.available > directSize/chunkSize }

// Write adds whole packets to a file. Even with no data, the file will exist.
func (p *Pool) Write(file *File, data []byte) error {
	if room := p.chunks.room(&file.copied); len(data) < len(room) && file.pending.size == 0 {
		file.copied.size += int32(copy(room, data))
		return nil
	}
	if len(data) >= directSize {
		file.dirty = file.dirty || !file.stored
		if err := p.drain(file); err != nil {
			return err
		}
		return p.store.Append(file, data, 0)
	}
	if offset, mapped := p.mappings.offsetOf(data); mapped {
		p.addSpan(&file.pending, offset, len(data))
	} else {
		if err := p.copySpans(file, len(data)); err != nil {
			return err
		}
		p.chunks.append(&file.copied, data)
	}
	file.dirty = true
	if file.waiting() >= writeSize {
		return p.drain(file)
	}
	return nil
}

// Flush writes out and forgets every file.
func (p *Pool) Flush() error {
	for p.oldest.Len() > 0 {
		if err := p.evict(); err != nil {
			return err
		}
	}
	p.mappings.release(p.mappings.count)
	return nil
}

// Close frees the memory, with whatever has not been flushed.
func (p *Pool) Close() error {
	p.mappings.release(p.mappings.count)
	return p.chunks.close()
}

// evict writes out and forgets the oldest bucket.
func (p *Pool) evict() error {
	id := p.oldest.Pop()
	first := p.files.Value(id)
	for file := first; file != nil; file = file.Next {
		if err := p.drain(file); err != nil {
			return err
		}
		if file.stored {
			if err := p.store.Forget(file); err != nil {
				return err
			}
		}
	}
	p.files.Delete(id, first.Hash)
	return nil
}

// drain writes what a file has waiting.
func (p *Pool) drain(file *File) error {
	if !file.dirty {
		return nil
	}
	header := file.Header
	if file.stored {
		header = nil
	}
	p.gathered = p.chunks.take(append(p.gathered[:0], header...), &file.copied)
	p.gathered = p.takeSpans(p.gathered, &file.pending)
	file.dirty, file.stored = false, true
	return p.store.Append(file, p.gathered, len(header))
}
