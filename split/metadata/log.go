package metadata

import (
	"hash/maphash"
	"iter"
	"slices"
	"sync"
)

// The memory after which a log begins a new generation, if its input may never end.
const (
	keyGenerationBytes  = 32 << 20
	nameGenerationBytes = 16 << 20
	// A recording needs its memory for compressing. This holds at least 4 MiB of a TLS key log.
	recordedKeyGenerationBytes = 12 << 20
)

// An entry is a line of a key log with its line end, or the value of a name record.
type entry struct {
	id identifier
	// repeated says that the generation before has the same entry.
	repeated bool
	data     []byte
}

// A sharedLog holds the key log lines or the name records of a capture, once for all
// encoders. It is safe for concurrent use, and the zero value is empty.
//
// To bound its memory, entries are kept in generations, and a reader sees only the
// latest two that it has reached. Generations end at the same blocks for all readers,
// so what a reader finds does not depend on how far the others are.
type sharedLog struct {
	mu sync.Mutex
	// generations has nil for those that every reader has left behind.
	generations []*generation
	readers     []*logReader
	// unclaimed counts the identifiers that no reader has claimed.
	unclaimed int
}

// A logReader is one goroutine's position in a sharedLog. It sees the entries of the blocks that it has read.
type logReader struct {
	log *sharedLog
	// It has read so many blocks of the generation with this number.
	generation, blocks int
}

// newReader returns a reader at the capture's start. If the log rotates, all readers
// must be made before any reads a block, and all must read every block.
func (l *sharedLog) newReader() *logReader {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.generations == nil {
		l.generations = []*generation{newGeneration()}
	}
	r := &logReader{log: l}
	l.readers = append(l.readers, r)
	return r
}

func (l *sharedLog) hasUnclaimed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unclaimed > 0
}

// readBlock moves past the next block, and returns those of its entries that are new
// to their generation. Only the first reader to arrive runs parse.
func (r *logReader) readBlock(parse iter.Seq[entry]) []entry {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.generations[r.generation]
	if r.blocks == len(g.ends) {
		known := len(g.byID)
		for e := range parse {
			hash := maphash.Bytes(seed, e.data)
			e.repeated = r.generation > 0 && l.generations[r.generation-1].has(hash)
			g.add(e, hash)
		}
		g.endBlock()
		l.unclaimed += len(g.byID) - known
	}
	r.blocks++
	return g.entries[g.end(r.blocks-1):g.end(r.blocks)]
}

// rotateIfFull moves to the next generation if the reader is at the end of one that
// takes limit bytes, and reports whether it did. A limit of 0 is none. It is called
// before readBlock, with the same limit by all readers.
func (r *logReader) rotateIfFull(limit int) bool {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if g := l.generations[r.generation]; limit == 0 || r.blocks < len(g.ends) || g.bytes < limit {
		return false
	}
	r.generation++
	r.blocks = 0
	if r.generation == len(l.generations) {
		l.generations = append(l.generations, newGeneration())
	}
	slowest := slices.MinFunc(l.readers, func(a, b *logReader) int { return a.generation - b.generation })
	if slowest.generation >= 2 {
		l.generations[slowest.generation-2] = nil
	}
	return true
}

// visible yields the generations that the reader sees, each with the number of its entries that it sees.
func (r *logReader) visible(yield func(g *generation, entries int) bool) {
	if r.generation > 0 {
		older := r.log.generations[r.generation-1]
		if !yield(older, len(older.entries)) {
			return
		}
	}
	g := r.log.generations[r.generation]
	yield(g, g.end(r.blocks))
}

// claim returns an identifier's entries in the memory of dst, and notes that a packet has needed them.
func (r *logReader) claim(dst []entry, id identifier) []entry {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	dst = dst[:0]
	for g, visible := range r.visible {
		group := g.byID[id]
		if group == nil || group.entries[0] >= visible {
			continue
		}
		if !group.claimed {
			group.claimed = true
			r.log.unclaimed--
		}
		hasOlder := len(dst) > 0
		for _, number := range group.entries {
			if e := g.entries[number]; number < visible && (!e.repeated || !hasOlder) {
				dst = append(dst, e)
			}
		}
	}
	return dst
}

// complete returns the identifier that begins with a prefix, or the prefix if there
// is none. If there are several, it is ambiguous.
func (r *logReader) complete(prefix identifier) (whole identifier, ambiguous bool) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	whole = prefix
	for g, visible := range r.visible {
		for _, number := range g.beginningWith(prefix) {
			switch id := g.entries[number].id; {
			case number >= visible:
			case whole != prefix && whole != id:
				return prefix, true
			default:
				whole = id
			}
		}
	}
	return whole, false
}
