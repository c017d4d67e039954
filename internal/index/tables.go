package index

import (
	"cmp"
	"runtime"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/index/sorted"
)

const (
	// rowsAtOnce is how many rows of the session table make one task.
	rowsAtOnce = 16 * shelfSessions
	// maxTasks bounds the memory of those under way, since each may sort a run.
	maxTasks = 8
)

// A task packs the pages that one table has for some sessions. It may use the run.
type task struct {
	section section
	pack    func(*sorted.Run) *sorted.Pages
}

// storeSessions stores the rows of all tables that are made from the sessions,
// and returns those tables unfinished. They are packed on all cores, and
// meanwhile is called before the first is stored.
func (b *Builder) storeSessions(meanwhile func()) (tables [sections]*sorted.Writer) {
	tables[sessionSection] = b.book.Table(sessionSchema(), 0)
	var tasks []task
	if !b.options.NoSecondary {
		tasks = b.secondaryTasks(&tables)
	}
	for first, end := range b.ranges(rowsAtOnce) {
		tasks = append(tasks, task{sessionSection, func(*sorted.Run) *sorted.Pages { return b.packRows(first, end) }})
	}

	runs := make([]sorted.Run, min(cmp.Or(max(b.options.Threads, 0), runtime.GOMAXPROCS(0))+1, maxTasks))
	results := make([]chan *sorted.Pages, len(tasks))
	start := func(i int) {
		if i < len(tasks) {
			results[i] = make(chan *sorted.Pages, 1)
			go func() { results[i] <- tasks[i].pack(&runs[i%len(runs)]) }()
		}
	}
	for i := range runs {
		start(i)
	}
	meanwhile()
	for i := range tasks {
		pages := <-results[i]
		start(i + len(runs))
		tables[tasks[i].section].AddPages(pages)
	}
	return tables
}

// ranges yields the first ID of each so many sessions, and the one after them.
func (b *Builder) ranges(size int) func(yield func(first, end uint32) bool) {
	return func(yield func(first, end uint32) bool) {
		for first, all := 0, b.tracker.Len(); first < all && yield(uint32(first), uint32(min(first+size, all))); {
			first += size
		}
	}
}

func (b *Builder) packRows(first, end uint32) *sorted.Pages {
	pages := sorted.NewPages(sessionSchema())
	for id := first; id < end; id++ {
		row := b.row(id)
		pages.Add(row[:]...)
	}
	pages.EndPage()
	return pages
}

func (b *Builder) secondaryTasks(tables *[sections]*sorted.Writer) (tasks []task) {
	runSessions := max(b.options.RunPostings/2, 1) // each has two addresses and two ports
	b.root.hashBits = hashBitsFor(min(b.tracker.Len(), runSessions))
	for s := hashSection; s >= addressSection; s-- {
		tables[s] = b.book.Table(sorted.PostingsSchema(), 0)
		for first, end := range b.ranges(runSessions) {
			tasks = append(tasks, task{s, func(run *sorted.Run) *sorted.Pages {
				b.post(run, s, first, end)
				pages := sorted.NewPages(sorted.PostingsSchema())
				run.End(uint64(int(first)/runSessions), pages)
				return pages
			}})
		}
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
