package index

import (
	"cmp"
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// maxTasks bounds the memory of those under way, since each may sort a run.
const maxTasks = 6

// A task packs what one table has of some sessions, on any goroutine. It returns
// the function that stores that, which is called in turn.
type task func(*scratch) (store func())

// scratch is the memory that tasks use one after the other.
type scratch struct {
	run   sorted.Run
	names namePacker
}

// A table is a sorted.Writer or sorted.Postings whose root is still to be stored.
type table interface{ Finish() sorted.Ref }

// sessionTables are the tables that are made from the sessions, while they are
// being packed on all cores.
type sessionTables struct {
	tables [sections]table
	// stores has the outcome of each task, and stored is closed once that is stored.
	stores []chan func()
	stored []chan struct{}
}

// fewSessions is how many may have all their pages in memory at once.
const fewSessions = 1 << 16

// Prepare may be called once the split has ended, while spans are still being
// committed. It gives Finish a start if the sessions are few.
func (b *Builder) Prepare() {
	if b.tracker.Len() <= fewSessions {
		b.packSessions()
	}
}

func (b *Builder) packSessions() *sessionTables {
	if b.packing != nil {
		return b.packing
	}
	p := new(sessionTables)
	var tasks []task
	if !b.options.NoSecondary {
		tasks = b.secondaryTasks(&p.tables)
	}
	if b.hasAllNames() {
		tasks = append(tasks, b.nameTasks(&p.tables)...)
	}
	tasks = append(tasks, b.rowTasks(&p.tables)...)
	for range tasks {
		p.stores, p.stored = append(p.stores, make(chan func(), 1)), append(p.stored, make(chan struct{}))
	}
	workers, ahead := min(cmp.Or(max(b.options.Threads, 0), runtime.GOMAXPROCS(0)), maxTasks), maxTasks
	if b.tracker.Len() <= fewSessions {
		workers, ahead = (workers+1)/2, len(tasks) // the last segment is still being packed
	}
	var taken atomic.Int64
	for range workers {
		go func() {
			profile.Enter(profile.Spread)
			own := new(scratch)
			for i := int(taken.Add(1)) - 1; i < len(tasks); i = int(taken.Add(1)) - 1 {
				if i >= ahead {
					<-p.stored[i-ahead]
				}
				p.stores[i] <- tasks[i](own)
			}
		}()
	}
	b.packing = p
	return p
}

// store stores the rows of the tables, and leaves them unfinished.
func (p *sessionTables) store() {
	for i := range p.stores {
		(<-p.stores[i])()
		close(p.stored[i])
	}
}

// ranges yields the first ID of each so many sessions, and the one after them.
func (b *Builder) ranges(size int) iter.Seq2[uint32, uint32] {
	return func(yield func(first, end uint32) bool) {
		for first, all := 0, b.tracker.Len(); first < all && yield(uint32(first), uint32(min(first+size, all))); {
			first += size
		}
	}
}

func (b *Builder) rowTasks(tables *[sections]table) (tasks []task) {
	rows := b.book.Table(sessionSchema(), 0)
	tables[sessionSection] = rows
	for first, end := range b.ranges(rackSessions) {
		tasks = append(tasks, func(*scratch) func() {
			pages := sorted.NewPages(sessionSchema())
			pages.Expect(int(end - first))
			for id := first; id < end; id++ {
				row := b.row(id)
				pages.Add(row[:]...)
			}
			pages.EndPage()
			return func() { rows.AddPages(pages) }
		})
	}
	return tasks
}

func (b *Builder) secondaryTasks(tables *[sections]table) (tasks []task) {
	runSessions := max(b.options.RunPostings/2, 1) // each has two addresses and two ports
	b.root.hashBits = hashBitsFor(min(b.tracker.Len(), runSessions))
	for s := hashSection; s >= addressSection; s-- {
		postings := b.book.Table(sorted.PostingsSchema(), 0)
		tables[s] = postings
		for first, end := range b.ranges(runSessions) {
			tasks = append(tasks, func(own *scratch) func() {
				b.post(&own.run, s, first, end)
				pages := sorted.NewPages(sorted.PostingsSchema())
				own.run.End(uint64(int(first)/runSessions), pages)
				return func() { postings.AddPages(pages) }
			})
		}
	}
	return tasks
}

func (b *Builder) nameTasks(tables *[sections]table) (tasks []task) {
	pages, postings := b.book.Table(namePageSchema(), heldPages), b.book.Postings(b.options.RunPostings)
	tables[namePageSection], tables[nameSection] = pages, postings
	for first, end := range b.ranges(rackSessions) {
		tasks = append(tasks, func(own *scratch) func() {
			own.names.beginRack(int(end-first), b.root.hashBits)
			for id := first; id < end; id++ {
				found := b.names.Of(b.tracker.At(id))
				own.names.add(id, &found)
			}
			packed := own.names.endRack()
			return func() {
				for i, page := range packed.pages {
					ref := b.book.Put(page)
					pages.Add(packed.lasts[i], ref.Offset, ref.Length, ref.Checksum)
				}
				postings.Reserve(len(packed.keys))
				for _, key := range packed.keys {
					postings.Add(key, uint64(first/rackSessions))
				}
				if int(end) == b.tracker.Len() {
					postings.EndRun()
				}
			}
		})
	}
	return tasks
}

// post adds some sessions to the run of a secondary index.
func (b *Builder) post(run *sorted.Run, s section, first, end uint32) {
	var keys []uint64
	var recent recentKeys
	run.Reserve(int(end - first))
	for id := first; id < end; id++ {
		shelf, flow := uint64(id/shelfSessions), b.tracker.Flow(b.tracker.At(id))
		keys = b.root.appendKeys(keys[:0], s, &flow)
		for _, key := range keys {
			if recent.add(key, shelf) {
				run.Add(key, shelf)
			}
		}
	}
}

// appendKeys appends the keys under which a secondary index posts a session.
func (r *rootPage) appendKeys(keys []uint64, s section, flow *dissect.Flow) []uint64 {
	switch {
	case s == portSection && flow.Ports == dissect.NoPorts:
		keys = append(keys, noPortsKey)
	case flow.Version == 0:
	case s == addressSection:
		keys = append(keys, addressKey(flow.Version, &flow.Src), addressKey(flow.Version, &flow.Dst))
	case s == portSection && flow.Ports == dissect.RealPorts:
		keys = append(keys, uint64(flow.SrcPort), uint64(flow.DstPort))
	case s == protocolSection:
		keys = append(keys, uint64(flow.Protocol))
	case s == hashSection:
		digest := flow.CommunityID()
		keys = append(keys, hashKey(digest[:], r.hashBits))
	}
	return keys
}

// recentKeys catches most repeats of a key on one shelf before they are sorted.
type recentKeys [256]struct{ key, shelfPlusOne uint64 }

func (r *recentKeys) add(key, shelf uint64) (added bool) {
	slot := &r[byte(key)]
	added = slot.key != key || slot.shelfPlusOne != shelf+1
	slot.key, slot.shelfPlusOne = key, shelf+1
	return added
}
