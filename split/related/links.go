package related

import (
	"iter"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// reach is how far a link may lie from the selected packets of a connection. Ten minutes
// of a SIP trunk then do not bring the calls of a month.
const reach = longestLifetime

type pair struct{ parent, child connectionID }

type link struct {
	pair
	// seconds is the time of the packet that made it.
	seconds int64
}

type links struct {
	all   session.Column[link]
	count session.Row
	// byPort has those that an announced port has made, which many packets may try again.
	byPort map[pair]struct{}
}

// link makes the packet's connection a child.
func (f *Finder) link(parent connectionID, p *packet, k kind) {
	l := &f.links
	*l.all.At(l.count) = link{pair{parent, p.id}, p.time.Seconds}
	l.count++
	if c := p.connection; c.parent == none || k > c.kind {
		c.parent, c.kind = parent, k
	}
	if k.protocol() != 0 {
		if l.byPort == nil {
			l.byPort = map[pair]struct{}{}
		}
		l.byPort[pair{parent, p.id}] = struct{}{}
	}
}

func (f *Finder) isLinked(parent, child connectionID) bool {
	_, found := f.links.byPort[pair{parent, child}]
	return found
}

// Related returns the parents and the children of the connections that have a selected packet.
func (f *Finder) Related() *filter.SessionSet {
	isRelated := make([]bool, f.count+1)
	for i := range f.links.count {
		l := f.links.all.At(i)
		child := f.connection(l.child)
		isAtStart := child.isSelected && isWithinReach(l.seconds, filter.Span{First: child.span.First, Last: child.span.First})
		isRelated[l.parent] = isRelated[l.parent] || isAtStart || f.isNearSelected(l.child, l.seconds)
		isRelated[l.child] = isRelated[l.child] || f.isNearSelected(l.parent, l.seconds)
	}
	hasOthers := make([]bool, f.sessions.Len())
	for id, c := range f.allConnections() {
		hasOthers[c.session] = hasOthers[c.session] || !isRelated[id]
	}
	set := new(filter.SessionSet)
	for id, c := range f.allConnections() {
		if !isRelated[id] {
			continue
		}
		// An index can list a session from its row only if that is wanted whole.
		if flow := f.sessions.Flow(c.session); hasOthers[c.session] {
			set.AddDuring(&flow, c.span)
		} else {
			set.Add(&flow)
		}
	}
	return set
}

func (f *Finder) isNearSelected(id connectionID, seconds int64) bool {
	return f.connection(id).isSelected && isWithinReach(seconds, *f.selected.At(session.Row(id)))
}

func isWithinReach(seconds int64, span filter.Span) bool {
	t := pcapio.Time{Seconds: seconds}
	return span.First.Sub(t) <= reach+time.Second && t.Sub(span.Last) <= reach
}

func (f *Finder) allConnections() iter.Seq2[connectionID, *connection] {
	return func(yield func(connectionID, *connection) bool) {
		for id := connectionID(1); id <= f.count; id++ {
			if !yield(id, f.connection(id)) {
				return
			}
		}
	}
}
