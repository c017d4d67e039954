package files

import (
	"iter"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/session"
)

// A Gathering is a Writer whose files go to scratch space, from where they can be
// read one by one. They hold what they would in the set's directory, but uncompressed.
type Gathering struct {
	*Writer
	set       *Set
	extension string
	folder    string
	stores    []*backend.Gathered
	logs      []*fsys.ScratchLog
}

// Gather returns the writer of a set's buckets. The set's Dir plays no part.
func (s *Set) Gather(space *fsys.ScratchSpace, r Resources, o Options) (g *Gathering, err error) {
	g = &Gathering{set: s, extension: s.Format.extension()}
	if below := filepath.Clean(s.Below); below != "." {
		g.folder = filepath.ToSlash(below) + "/"
	}
	pattern, r := s.lanePattern(r, o)
	g.Writer, err = newWriter(pattern, r, func() backend.Store {
		g.logs = append(g.logs, space.NewLog())
		g.stores = append(g.stores, backend.InLog(g.logs[len(g.logs)-1], pattern.storeOptions()))
		return g.stores[len(g.stores)-1]
	})
	if err != nil {
		return nil, err
	}
	for i, l := range g.lanes {
		l.gathered = g.stores[i]
	}
	return g, nil
}

// arrive tells a gathering lane's store of a packet that may be its bucket's
// first, since the pool passes buckets on in another order. Second marks the
// packet's second bucket. It returns the Handle for the bucket's first file.
func (l *lane) arrive(w *session.Batch, place uint32, second bool, key *session.Key, hash uint32) uint32 {
	if l.sole != nil {
		key, hash = l.sole, l.sole.Hash()
	}
	handle, first := l.gathered.Expect(key, hash)
	if first != nil {
		*first = (backend.Arrival{Order: 2 * (l.passed + uint64(place)), Seconds: w.Packets[place].Time().Seconds})
		if second {
			first.Order++
		}
	}
	return handle
}

// A Member is one of a gathering's files.
type Member struct {
	Size int64
	// Seconds is the time of its bucket's first packet.
	Seconds int64

	key   *session.Key
	part  uint32
	store *backend.Gathered
	file  *backend.GatheredFile
}

// Members yields the files in order of their buckets' first packets. It follows Close.
func (g *Gathering) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		const never = 1<<64 - 1
		next, orders := make([]int, len(g.stores)), make([]uint64, len(g.stores))
		peek := func(lane int) {
			orders[lane] = never
			if next[lane] < g.stores[lane].Buckets() {
				_, first, _ := g.stores[lane].Bucket(next[lane])
				orders[lane] = first.Order
			}
		}
		for lane := range g.stores {
			peek(lane)
		}
		for {
			lane := 0
			for other := range orders {
				if orders[other] < orders[lane] {
					lane = other
				}
			}
			if orders[lane] == never {
				return
			}
			s := g.stores[lane]
			key, first, parts := s.Bucket(next[lane])
			for part := range parts {
				if file, size := s.File(next[lane], part); file != nil && !yield(Member{size, first.Seconds, key, uint32(part), s, file}) {
					return
				}
			}
			next[lane]++
			peek(lane)
		}
	}
}

// AppendName appends a member's path, with slashes on every system.
func (g *Gathering) AppendName(dst []byte, m *Member) []byte {
	start := len(dst) + len(g.folder)
	dst = g.set.appendName(append(dst, g.folder...), m.key, m.part, g.extension)
	if g.set.Subdirs {
		dst[start+subdirLength-1] = '/'
	}
	return dst
}

// Name returns the path of a bucket's first member.
func (g *Gathering) Name(key *session.Key) string {
	return string(g.AppendName(nil, &Member{key: key}))
}

// Open turns a reader to the start of the member.
func (m *Member) Open(r *backend.GatheredReader) error { return r.Open(m.store, m.file) }

// Free gives the scratch space back.
func (g *Gathering) Free() {
	for _, log := range g.logs {
		log.Free()
	}
}
