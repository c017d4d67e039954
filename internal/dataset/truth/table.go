package truth

import (
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Table has the rows of some truth files.
type Table struct {
	// labels has each label once, and given says which of them a session has got.
	labels []string
	given  []bool
	// flows name both hosts and both ports. partialFlows lack one of these, so each
	// may coincide with other sessions than its own.
	rules, flows, partialFlows tree
	files                      []fileSummary
	// ongoing has the sessions of the current input whose flow has no end, by Flow.Session.
	ongoing map[dissect.Flow]ongoingFlow

	tally Tally
	// sessions counts those that were looked up, and earliest and latest are their starts.
	sessions         uint64
	earliest, latest int64
}

// A Session is a session, a part of one, or one direction of either.
type Session struct {
	// Flow goes from the client to the server, even if the packets go the other way.
	Flow        dissect.Flow
	First, Last pcapio.Time
	// Generation counts the earlier parts of the session.
	Generation uint32
	// HasSYN says that it has packets of the client, and a SYN.
	HasSYN bool
}

// A lookup is the search for one session's label.
type lookup struct {
	*Session
	first, last int64
	// own and reversed are the queries for its first packet.
	own, reversed box
}

// A match is what some rows say of a session. The zero value says nothing.
type match struct {
	// row is the first of them.
	row        *row
	label      uint32
	isReversed bool
}

// add takes in what other rows of the same standing say.
func (m *match) add(other match) {
	switch {
	case other.row == nil:
	case m.row == nil:
		*m = other
	default:
		if other.label != m.label {
			m.label = conflicting
		}
		if other.row.number < m.row.number {
			m.row = other.row
		}
	}
}

// BeginInput must be called before the sessions of each input are looked up.
func (t *Table) BeginInput() { t.ongoing = map[dissect.Flow]ongoingFlow{} }

// Label returns a session's label, which is empty if no row gives one. It reports a conflict
// if equal rows give different ones. An input's sessions must come in order of first packet.
func (t *Table) Label(s *Session) (label string, isConflict bool) {
	l := newLookup(s)
	if t.sessions == 0 {
		t.earliest, t.latest = l.first, l.first
	}
	t.sessions++
	t.earliest, t.latest = min(t.earliest, l.first), max(t.latest, l.first)

	flow, rule := t.matchFlows(&l), t.matchRules(&l)
	if protocol := s.Flow.Protocol; protocol != dissect.TCP && protocol != dissect.UDP {
		l.own[protocolDimension], l.reversed[protocolDimension] = only(otherProtocol), only(otherProtocol)
		if flow.row == nil {
			flow = t.matchFlows(&l)
		}
		rule = l.better(rule, t.matchRules(&l))
	}
	best := l.better(t.followFlow(&l, flow), rule)
	if best.row == nil {
		return "", false
	}
	if best.label == conflicting {
		return "", true
	}
	t.given[best.label] = true
	return t.labels[best.label], false
}

func newLookup(s *Session) lookup {
	since1970 := func(t pcapio.Time) int64 { return nanoseconds(time.Unix(t.Seconds, int64(t.Nanos))) }
	l := lookup{Session: s, first: since1970(s.First), last: since1970(s.Last)}
	l.last = max(l.first, l.last)
	back := s.Flow
	back.Src, back.Dst = back.Dst, back.Src
	if back.Ports != dissect.OneWayICMP {
		back.SrcPort, back.DstPort = back.DstPort, back.SrcPort
	}
	l.own, l.reversed = queryOf(&s.Flow, l.first), queryOf(&back, l.first)
	return l
}

func (t *Table) matchRules(l *lookup) match {
	return l.better(t.firstRule(&l.own, false), t.firstRule(&l.reversed, true))
}

func (t *Table) firstRule(query *box, isReversed bool) match {
	r := t.rules.first(query)
	if r == nil {
		return match{}
	}
	t.tally.Met.add(r.number)
	return match{r, r.label, isReversed}
}

// better prefers a row in the session's own direction to a reversed one, and otherwise the
// earlier row. A row that fits both ways, such as a last row for all the rest, has no direction.
func (l *lookup) better(a, b match) match {
	switch {
	case a.row == nil:
		return b
	case b.row == nil:
		return a
	case b.row.number < a.row.number:
		a, b = b, a
	}
	if a.isReversed && !b.isReversed && !b.row.fits(&l.reversed) {
		return b
	}
	return a
}
