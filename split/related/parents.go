package related

import (
	"cmp"
	"slices"
	"sort"

	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// Parents tells which session announced another.
type Parents struct {
	finder *Finder
	// children has the connections that have a parent, by session and then in order.
	children []connectionID
}

// Parents is for a reading of every packet, in which the Finder has given sessions their IDs.
func (f *Finder) Parents() *Parents {
	p := &Parents{finder: f}
	for id, c := range f.allConnections() {
		if c.parent != none {
			p.children = append(p.children, id)
		}
	}
	slices.SortFunc(p.children, func(a, b connectionID) int {
		x, y := f.connection(a), f.connection(b)
		return cmp.Or(cmp.Compare(x.session, y.session), x.span.Last.Compare(y.span.Last), cmp.Compare(a, b))
	})
	return p
}

// Of returns the ID of the parent of the first of a session's connections in a span that has one.
func (p *Parents) Of(id uint64, span filter.Span) (parent uint64, found bool) {
	f, number := p.finder, session.Row(id)
	at := sort.Search(len(p.children), func(i int) bool {
		c := f.connection(p.children[i])
		return cmp.Or(cmp.Compare(c.session, number), c.span.Last.Compare(span.First)) >= 0
	})
	if at == len(p.children) {
		return 0, false
	}
	child := f.connection(p.children[at])
	if child.session != number || child.span.First.Compare(span.Last) > 0 {
		return 0, false
	}
	return uint64(f.connection(child.parent).session), true
}
