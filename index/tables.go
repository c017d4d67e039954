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

// maxTasks limits the tasks under way. That bounds memory, since each may sort a run.
const maxTasks = 6

// A task encodes one table's pages for a range of sessions, on any goroutine. It returns
// a function that stores the pages. Those functions are called in the order of the tasks.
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

// Prepare starts encoding the session tables if the sessions are few, so that Finish
// waits less. Call it once the split has ended; spans may still be committed meanwhile.
func (b *Builder) Prepare() {
	if b.tracker.Len() <= fewSessions {
		b.packSessions()
	}
}

// packSessions starts the tasks, unless they have been started.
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
		p.stores = append(p.stores, make(chan func(), 1))
		p.stored = append(p.stored, make(chan struct{}))
	}
	workers := min(cmp.Or(max(b.options.Threads, 0), runtime.GOMAXPROCS(0)), maxTasks)
	ahead := maxTasks
	if b.tracker.Len() <= fewSessions {
		workers = (workers + 1) / 2
		ahead = len(tasks) // the last segment is still being packed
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

// ranges divides the session IDs into half-open ranges of this size.
func (b *Builder) ranges(size int) iter.Seq2[uint32, uint32] {
	return func(yield func(first, end uint32) bool) {
		sessions := b.tracker.Len()
		for first := 0; first < sessions; first += size {
			if !yield(uint32(first), uint32(min(first+size, sessions))) {
				return
			}
		}
	}
}

func (b *Builder) rowTasks(tables *[sections]table) (tasks []task) {
	rows := b.pages.Table(sessionSchema(), 0)
	tables[sessionSection] = rows
	for first, end := range b.ranges(nameGroupSessions) {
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
		postings := b.pages.Table(sorted.PostingsSchema(), 0)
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
	pages := b.pages.Table(namePageSchema(), heldPages)
	postings := b.pages.Postings(b.options.RunPostings)
	tables[namePageSection] = pages
	tables[nameSection] = postings
	for first, end := range b.ranges(nameGroupSessions) {
		tasks = append(tasks, func(own *scratch) func() {
			own.names.beginGroup(int(end-first), b.root.hashBits)
			for id := first; id < end; id++ {
				found := b.names.Of(b.tracker.At(id))
				own.names.add(id, &found)
			}
			packed := own.names.endGroup()
			return func() {
				for i, page := range packed.pages {
					ref := b.pages.Put(page)
					pages.Add(packed.lasts[i], ref.Offset, ref.Length, ref.Checksum)
				}
				postings.Reserve(len(packed.keys))
				for _, key := range packed.keys {
					postings.Add(key, uint64(first/nameGroupSessions))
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
		page := uint64(id / pageSessions)
		flow := b.tracker.Flow(b.tracker.At(id))
		keys = b.root.appendKeys(keys[:0], s, &flow)
		for _, key := range keys {
			if recent.add(key, page) {
				run.Add(key, page)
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

// recentKeys catches most repeats of a key on one page before they are sorted.
type recentKeys [256]struct{ key, pagePlusOne uint64 }

func (r *recentKeys) add(key, page uint64) (added bool) {
	slot := &r[byte(key)]
	added = slot.key != key || slot.pagePlusOne != page+1
	slot.key = key
	slot.pagePlusOne = page + 1
	return added
}
