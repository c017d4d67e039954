package match

import (
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

const (
	// maxSilence ends a connection of a protocol other than TCP, as it does in Zeek.
	maxSilence = time.Minute
	// maxSYNDelay is the longest wait before a SYN is repeated. After that, a SYN begins a
	// connection even if it has the same number, as it does from a host with fixed ones.
	maxSYNDelay = 2 * time.Minute
)

// ConnectionsFound has the connections of the sessions that a set has events for.
// It may be read once the analysis has finished.
type ConnectionsFound struct{ shards []*divider }

// AttachConnections adds an analyser that divides those sessions into connections.
func (s *Set) AttachConnections(analysis *session.Analysis) *ConnectionsFound {
	return &ConnectionsFound{session.Attach(analysis, func() *divider { return &divider{set: s} })}
}

// Of returns a session's connections in order of time, or nil if no event is about it.
func (f *ConnectionsFound) Of(ref session.Ref) []Connection {
	if d := *f.shards[ref.Shard].rows.At(ref.Row); d != nil {
		return d.connections
	}
	return nil
}

// A divider divides the sessions of one shard.
type divider struct {
	set *Set
	// rows are nil for the sessions without events, and divided has the others.
	rows    session.Column[*division]
	divided []*division
}

// A division is the connections of one session, in the order of the capture.
type division struct {
	connections []Connection
	tcp         session.Connection
	isTCP       bool
}

// Analyse implements session.Analyser.
func (a *divider) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		mark := &marks[i]
		row, layers := a.rows.At(mark.Row), &batch.Layers[mark.Packet]
		if mark.Began && a.set.HasEventsFor(&layers.Flow) {
			*row = &division{isTCP: layers.Flow.Protocol == dissect.TCP}
			a.divided = append(a.divided, *row)
		}
		if d := *row; d != nil {
			d.add(&batch.Packets[mark.Packet], layers, mark.Time())
		}
	}
	return nil
}

func (d *division) add(packet *pcapio.Packet, layers *dissect.Layers, now pcapio.Time) {
	isSYN := d.isTCP && layers.TCPFlags&dissect.SYN != 0
	begins := len(d.connections) == 0
	if !begins {
		silence := d.connections[len(d.connections)-1].distanceTo(now)
		begins = !d.isTCP && silence > maxSilence || isSYN && silence > maxSYNDelay
	}
	if begins {
		d.tcp = session.Connection{}
	}
	if isReused := d.isTCP && d.tcp.Follow(packet, layers); begins || isReused {
		d.connections = append(d.connections, Connection{HasHandshake: isSYN})
	}
	d.connections[len(d.connections)-1].addPacket(now)
}

func (c *Connection) addPacket(now pcapio.Time) {
	if c.Packets == 0 {
		c.Span = Span{now, now}
	}
	c.Span = c.union(Span{now, now})
	c.Packets++
}

// Finish implements session.FinishingAnalyser.
func (a *divider) Finish() error {
	for _, d := range a.divided {
		d.sort()
	}
	return nil
}

// sort mends the connections of a capture whose times run backwards. Packets are
// selected by their times, so connections that overlap become one.
func (d *division) sort() {
	slices.SortStableFunc(d.connections, func(a, b Connection) int { return a.First.Compare(b.First) })
	joined := d.connections[:1]
	for _, next := range d.connections[1:] {
		last := &joined[len(joined)-1]
		if gap := next.First.Sub(last.Last); gap < 0 || !d.isTCP && gap <= maxSilence {
			last.Span = last.union(next.Span)
			last.Packets += next.Packets
		} else {
			joined = append(joined, next)
		}
	}
	d.connections = joined
}
