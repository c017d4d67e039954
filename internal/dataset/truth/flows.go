package truth

import (
	"cmp"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// maxRounding is how far a spreadsheet or an exporter may have rounded a start up.
	maxRounding = int64(time.Second / 2)
	// Zeek, whose logs are the source of the files without ends, ends a flow after such a silence.
	tcpTimeout   = int64(5 * time.Minute)
	otherTimeout = int64(time.Minute)
)

// coinciding has the flows of one direction, by how they lie to a session's first packet.
type coinciding struct {
	// starting begin with it, and underWay began before it and have not ended.
	starting, underWay match
	// rounded begin with it if their start was rounded up.
	rounded match
	// unended began before a connection whose handshake the input lacks, and have no end.
	unended match
	// later begin during the rest of the session, as when an exporter's timeout has cut it.
	later match
}

func (c *coinciding) atStart() match { return cmp.Or(c.starting, c.underWay, c.rounded, c.unended) }

// matchFlows returns what the flows that coincide with a session say.
func (t *Table) matchFlows(l *lookup) match {
	own, reversed := t.coinciding(l, l.own, false), t.coinciding(l, l.reversed, true)
	found := own.atStart()
	if found.row == nil {
		// CICFlowMeter makes a reversed flow of a connection's last packets, which is
		// often labelled wrongly. So later reversed flows count only here.
		found = reversed.atStart()
		own.later.add(reversed.later)
	}
	switch {
	case found.row != nil:
		found.add(own.later)
	case own.later.row != nil:
		// The session begins as traffic that no flow labels, and goes on as one that does.
		found = own.later
		found.label = conflicting
	default:
		found = cmp.Or(t.partial(&l.own, false), t.partial(&l.reversed, true))
	}
	return found
}

func (t *Table) coinciding(l *lookup, query box, isReversed bool) (c coinciding) {
	since := l.first
	if l.Flow.Protocol == dissect.TCP && !l.HasSYN && l.Generation == 0 {
		since -= tcpTimeout
	}
	query[timeDimension] = during(since, l.last+maxRounding)
	t.flows.each(&query, func(r *row) {
		var group *match
		switch precision := int64(precisions[r.precision]); {
		case r.start <= l.first && l.first < r.start+precision:
			group = &c.starting
		case r.start <= l.first && l.first <= r.end:
			group = &c.underWay
		case r.start <= l.first && r.lacksEnd:
			group = &c.unended
		case r.start <= l.first:
			return
		case r.start-min(precision/2, maxRounding) <= l.first:
			group = &c.rounded
			if r.start <= l.last {
				c.later.add(match{r, r.label, isReversed})
			}
		case r.start <= l.last:
			group = &c.later
		default:
			return
		}
		group.add(match{r, r.label, isReversed})
		t.tally.Met.add(r.number)
	})
	return c
}

// partial returns what the partial flows say that are under way at a session's first packet.
func (t *Table) partial(query *box, isReversed bool) (found match) {
	t.partialFlows.each(query, func(r *row) {
		found.add(match{r, r.label, isReversed})
		t.tally.Met.add(r.number)
	})
	return found
}

// An ongoingFlow is the latest part of a session whose flow has no end.
type ongoingFlow struct {
	match
	generation uint32
	last       int64
}

// followFlow gives the label of a flow without an end to the other direction and the
// later parts of its session, until a new connection uses the same ports.
func (t *Table) followFlow(l *lookup, found match) match {
	key := l.Flow.Session()
	before, isKnown := t.ongoing[key]
	if found.row == nil && isKnown && l.continues(&before) {
		found = before.match
	}
	if found.row != nil && found.row.lacksEnd {
		t.ongoing[key] = ongoingFlow{found, l.Generation, max(before.last, l.last)}
	} else if isKnown {
		delete(t.ongoing, key)
	}
	return found
}

func (l *lookup) continues(before *ongoingFlow) bool {
	switch {
	case l.Generation == before.generation:
		return true
	case l.Flow.Protocol == dissect.TCP:
		return !l.HasSYN
	}
	return l.first <= before.last+otherTimeout
}
