package files

import (
	"iter"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/session"
)

// A SpooledSet is Writers whose files go to scratch space, from where they can be read one
// by one. They hold what they would in the set's directory, but uncompressed.
type SpooledSet struct {
	*Writers
	set       *Set
	extension string
	folder    string
	stores    []*backend.Spooled
	spaces    []*fsys.ScratchSpace
}

// Spool returns writers that put a set's files in scratch space, for Add. The set's Dir
// plays no part. It may be called from any goroutine.
func (w *BundleWriter) Spool(s *Set, r Resources, o Options) (*SpooledSet, error) {
	spooled := &SpooledSet{set: s, extension: s.Format.extension()}
	if below := filepath.Clean(s.Below); below != "." {
		spooled.folder = filepath.ToSlash(below) + "/"
	}
	template, r := s.writerTemplate(r, o)
	writers, err := newWriters(template, r, func() backend.Store {
		// Each writer has a file of its own, since the kernel lets only one thread at a time write to a file.
		space := &fsys.ScratchSpace{Dir: w.space.Dir}
		store := backend.InSpool(space.NewSpool(), template.storeOptions(), w.needsPlainCRC())
		spooled.spaces = append(spooled.spaces, space)
		spooled.stores = append(spooled.stores, store)
		return store
	})
	if err != nil {
		return nil, err
	}
	spooled.Writers = writers
	for i, writer := range writers.writers {
		writer.spooled = spooled.stores[i]
	}
	return spooled, nil
}

// registerBucket tells a spooled store of a packet that may be its bucket's first. The
// store cannot tell by itself, since the pool writes buckets in another order. Second marks
// the packet's second bucket. It returns the Handle for the bucket's first file.
func (w *writer) registerBucket(batch *session.Batch, index uint32, second bool, key *session.Key, hash uint32) uint32 {
	if w.sole != nil {
		key, hash = w.sole, w.sole.Hash()
	}
	handle, first := w.spooled.Register(key, hash)
	if first != nil {
		first.Seconds = batch.Packets[index].Time().Seconds
		first.Order = 2 * (w.passed + uint64(index))
		if second {
			first.Order++
		}
	}
	return handle
}

// A bundleMember is one file of a SpooledSet.
type bundleMember struct {
	size int64
	// seconds is the time of its bucket's first packet.
	seconds int64

	key   *session.Key
	part  uint32
	store *backend.Spooled
	file  *backend.SpooledFile
}

// members yields the files in order of their buckets' first packets, by merging the stores.
// The writers must have been closed.
func (s *SpooledSet) members() iter.Seq[bundleMember] {
	return func(yield func(bundleMember) bool) {
		const never = 1<<64 - 1
		next := make([]int, len(s.stores))
		orders := make([]uint64, len(s.stores))
		peek := func(store int) {
			orders[store] = never
			if next[store] < s.stores[store].Buckets() {
				_, first, _ := s.stores[store].Bucket(next[store])
				orders[store] = first.Order
			}
		}
		for store := range s.stores {
			peek(store)
		}
		for {
			store := 0
			for other := range orders {
				if orders[other] < orders[store] {
					store = other
				}
			}
			if orders[store] == never {
				return
			}
			from := s.stores[store]
			key, first, parts := from.Bucket(next[store])
			for part := range parts {
				file, size := from.File(next[store], part)
				member := bundleMember{size: size, seconds: first.Seconds, key: key, part: uint32(part), store: from, file: file}
				if file != nil && !yield(member) {
					return
				}
			}
			next[store]++
			peek(store)
		}
	}
}

// appendName appends a member's path, with slashes on every system.
func (s *SpooledSet) appendName(dst []byte, m *bundleMember) []byte {
	start := len(dst) + len(s.folder)
	dst = s.set.appendName(append(dst, s.folder...), m.key, m.part, s.extension)
	if s.set.Subdirs {
		dst[start+subdirLength-1] = '/'
	}
	return dst
}

// Name returns the path of a bucket's first member.
func (s *SpooledSet) Name(key *session.Key) string {
	return string(s.appendName(nil, &bundleMember{key: key}))
}

// open points a reader at the start of the member.
func (m *bundleMember) open(r *backend.SpooledReader) error { return r.Open(m.store, m.file) }

// Free removes the scratch files. It does so in parallel, since freeing a page costs a third of writing it.
func (s *SpooledSet) Free() error {
	var closing errgroup.Group
	for _, space := range s.spaces {
		closing.Go(space.Close)
	}
	return closing.Wait()
}
