package index

import (
	"io"
	"iter"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// An Index reads a stored index, a page at a time as it needs them. Damage gives
// a *pcapio.DamageError, and after any error it gives that error again.
type Index struct {
	pages sorted.Reader
	root  rootPage
	facts Facts
	// confirmed says that this dissector finds the sessions that are stored.
	confirmed bool
}

// Open reads the root of an index in a file of this name and size.
func Open(name string, file io.ReaderAt, size int64, root Root) (*Index, error) {
	ix := &Index{pages: sorted.Reader{Name: name, File: file, Size: size}}
	// Every row takes a bit or more, which bounds the sets that a query makes.
	if !ix.root.decode(ix.pages.Get(sorted.Ref(root))) || max(ix.root.sessions, ix.root.chunks)/8 > uint64(size) {
		ix.pages.Fail(sorted.Ref(root), "the root of the index is malformed")
	}
	if err := ix.readFacts(); err != nil {
		return nil, err
	}
	if !ix.root.isComplete() {
		ix.pages.Fail(sorted.Ref(root), "the root of the index is malformed")
		return nil, ix.pages.Err
	}
	return ix, nil
}

// Packets returns the number of packets.
func (ix *Index) Packets() uint64 { return ix.root.packets }

// Summary returns what is stored about the whole capture.
func (ix *Index) Summary() (*Summary, error) {
	summary := new(Summary)
	ref := ix.root.refs[summarySection]
	if !summary.decode(ix.pages.Get(ref)) {
		ix.pages.Fail(ref, "the summary in the index is malformed")
		return nil, ix.pages.Err
	}
	return summary, nil
}

// Sessions yields the sessions that a selection keeps at the default tunnel
// depth, in order of ID. It reports false if the selection may keep only some of
// a session's packets, so that the packets must be read: for times, frame
// numbers, an expression, or a match at another depth of a tunnel.
func (ix *Index) Sessions(selection *filter.Selection) (rows iter.Seq2[Session, error], whole bool) {
	if !selection.KeepsWholeSessions() || !ix.answers(selection) {
		return nil, false
	}
	search := search{Index: ix}
	wanted := search.condition(selection)
	return func(yield func(Session, error) bool) {
		for row := range ix.matching(wanted) {
			if !yield(sessionAt(row), nil) {
				return
			}
		}
		if ix.pages.Err != nil {
			yield(Session{}, ix.pages.Err)
		}
	}, !search.matchedElsewhere
}

// Check reads the pages that Sessions needs for a selection, and those with the sessions'
// names if withNames is set. It finds damage before the first row is used, at a small part
// of the rows' cost, since it verifies the pages' checksums and unpacks next to nothing.
func (ix *Index) Check(selection *filter.Selection, withNames bool) error {
	wanted := (&search{Index: ix}).condition(selection)
	schema := sessionSchema()
	schema.Columns = schema.Columns[:sessionID+1]
	row := ix.pages.Cursor(ix.root.refs[sessionSection], schema)
	for id, found := wanted.from(0); found && row.Seek(id); {
		id, found = wanted.from(row.At(sessionID) + 1)
	}
	if !withNames {
		return ix.pages.Err
	}
	page := ix.pages.Cursor(ix.root.refs[namePageSection], namePageSchema())
	var first uint64 // a session's names may go on from one page to the next
	for more := page.Seek(); more; more = page.Next() {
		last := page.At(namePageLast)
		if id, found := wanted.from(first); found && id <= last {
			ix.pages.Get(namePageAt(page))
		}
		first = last
	}
	return ix.pages.Err
}

// FragmentedFlows returns the flow of each session that has an IP fragment.
func (ix *Index) FragmentedFlows() (flows []dissect.Flow, err error) {
	for row := range ix.matching(condition{}) {
		if row.At(sessionFlags)&hasFragments != 0 {
			flows = append(flows, flowAt(row))
		}
	}
	return flows, ix.pages.Err
}

// IDs returns the ID of each session, named by a flow of either direction.
func (ix *Index) IDs(flows []dissect.Flow) ([]uint64, error) {
	found := make(map[dissect.Flow]uint64, len(flows))
	sessions := make([]dissect.Flow, len(flows))
	for i := range flows {
		sessions[i] = flows[i].Session()
	}
	for row := range ix.matching((&search{Index: ix}).flows(filter.NewSessionSet(sessions...))) {
		flow := flowAt(row)
		found[flow.Session()] = row.At(sessionID)
	}
	ids := make([]uint64, len(flows))
	for i, flow := range sessions {
		var known bool
		ids[i], known = found[flow]
		if !known {
			ix.pages.Fail(ix.root.refs[sessionSection], "a session is missing from the index")
		}
	}
	return ids, ix.pages.Err
}

// matching yields a cursor at each session that meets a condition.
func (ix *Index) matching(wanted condition) iter.Seq[*sorted.Cursor] {
	return func(yield func(*sorted.Cursor) bool) {
		row := ix.pages.Cursor(ix.root.refs[sessionSection], sessionSchema())
		for from, found := wanted.from(0); found && row.Seek(from); {
			id := row.At(sessionID)
			if id >= ix.root.sessions {
				row.Fail()
				return
			}
			if flow := flowAt(row); wanted.meets(id, &flow) && !yield(row) {
				return
			}
			from, found = wanted.from(id + 1)
		}
	}
}

// A Start is what sets a session's place among those of other captures.
type Start struct {
	ID uint64
	// Flow and First are those of its Session.
	Flow  dissect.Flow
	First pcapio.Time
}

// Starts calls use with each session in turn, until that returns false. It is
// faster than Sessions, since it unpacks less.
func (ix *Index) Starts(use func(*Start) bool) error {
	schema := sessionSchema()
	schema.Columns = schema.Columns[:lastingSeconds]
	row := ix.pages.Cursor(ix.root.refs[sessionSection], schema)
	var start Start
	for more := row.Seek(); more; more = row.Next() {
		start.ID = row.At(sessionID)
		start.Flow = flowAt(row)
		start.First = timeOf(row.At(firstSeconds), row.At(firstNanos))
		if !use(&start) {
			break
		}
	}
	return ix.pages.Err
}
