package match

import (
	"slices"
	"sort"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// clockSlack is how far from a connection an event may lie, since a sensor and a
	// recorder have different clocks.
	clockSlack = time.Minute
	// maxTimeout is how long after its last packet a flow times out. Suricata waits ten minutes.
	maxTimeout = 10*time.Minute + clockSlack
)

// A Span is the times of the earliest and the latest of some packets.
type Span struct{ First, Last pcapio.Time }

// distanceTo returns how far a moment lies outside the span.
func (s Span) distanceTo(moment pcapio.Time) time.Duration {
	return max(0, s.First.Sub(moment), moment.Sub(s.Last))
}

func (s Span) union(other Span) Span {
	return Span{earlier(s.First, other.First), later(s.Last, other.Last)}
}

func earlier(a, b pcapio.Time) pcapio.Time {
	if a.Compare(b) < 0 {
		return a
	}
	return b
}

func later(a, b pcapio.Time) pcapio.Time {
	if a.Compare(b) > 0 {
		return a
	}
	return b
}

// A Connection is one use of a session's ends: what lies between two TCP handshakes
// or, in other protocols, between two long silences.
type Connection struct {
	Span
	Packets uint64
	// HasHandshake says that the connection cannot have begun before its first packet.
	HasHandshake bool
}

// An eventList has the events of one key. Once it is sorted, they are in order of event.earliest.
type eventList []listedEvent

type listedEvent struct {
	event
	// reach is the latest until of this event and those before it.
	reach pcapio.Time
}

func insertEvent[K comparable](m *map[K]eventList, key K, e event) {
	if *m == nil {
		*m = map[K]eventList{}
	}
	(*m)[key] = append((*m)[key], listedEvent{event: e})
}

func sortEvents[K comparable](m map[K]eventList) {
	for _, list := range m {
		slices.SortStableFunc(list, func(a, b listedEvent) int { return a.earliest().Compare(b.earliest()) })
		reach := list[0].until
		for i := range list {
			reach = later(reach, list[i].until)
			list[i].reach = reach
		}
	}
}

// near returns a part of the list that has all the events that may be about a connection in a span.
func (l eventList) near(span Span) eventList {
	l = l[sort.Search(len(l), func(i int) bool { return span.First.Sub(l[i].reach) <= clockSlack }):]
	return l[:sort.Search(len(l), func(i int) bool { return l[i].earliest().Sub(span.Last) > clockSlack })]
}

// isAfterItsFlow reports whether all that is known is that the flow had ended by the event's time.
func (e *event) isAfterItsFlow() bool { return e.isTimeout && e.from == e.until }

// earliest returns the time before which the event's connection cannot have ended, by the sensor's clock.
func (e *event) earliest() pcapio.Time {
	if e.isAfterItsFlow() {
		return pcapio.Time{Seconds: e.from.Seconds - int64(maxTimeout/time.Second), Nanos: e.from.Nanos}
	}
	return e.from
}

// choose returns the connections that the event is about, as the bounds of a slice
// of them. They are in order of time.
func (e *event) choose(connections []Connection, protocol uint8) (first, limit int) {
	if e.isAfterItsFlow() {
		ended := sort.Search(len(connections), func(i int) bool { return connections[i].Last.Compare(e.until) > 0 })
		if ended > 0 && e.until.Sub(connections[ended-1].Last) <= maxTimeout {
			return ended - 1, ended
		}
	}
	first = nearest(connections, e.from)
	if connections[first].distanceTo(e.from) > clockSlack {
		// The flow may have begun before the capture did, or while the recorder was off.
		first = begunBy(connections, e.from)
		if first == len(connections) || !e.mayContinueIn(&connections[first], protocol) {
			return 0, 0
		}
	}
	if protocol == dissect.TCP || e.isTimeout {
		return first, first + 1
	}
	// A sensor may let a flow be silent for longer than a Connection is.
	return first, max(first+1, begunBy(connections, e.until))
}

// mayContinueIn reports whether a connection that begins well after the event's flow did may be the rest of it.
func (e *event) mayContinueIn(c *Connection, protocol uint8) bool {
	if e.isTimeout && protocol != dissect.TCP {
		return false // nothing tells the flow's last packets from those of a later one
	}
	return !c.HasHandshake && c.First.Sub(e.until) <= clockSlack
}

// begunBy returns how many of the connections have begun by a moment.
func begunBy(connections []Connection, moment pcapio.Time) int {
	return sort.Search(len(connections), func(i int) bool { return connections[i].First.Compare(moment) > 0 })
}

// nearest returns the index of the connection that is under way at a moment, or else closest to it.
func nearest(connections []Connection, moment pcapio.Time) int {
	next := begunBy(connections, moment)
	if next == 0 || next < len(connections) && connections[next].distanceTo(moment) < connections[next-1].distanceTo(moment) {
		return next
	}
	return next - 1
}
