package related

import (
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

const (
	// idleTime is the silence after which a session without handshakes begins a new
	// connection. SIP may be silent for the length of a call.
	idleTime = 6 * time.Hour
	// spareConnections is how many there may be beyond two for each session.
	spareConnections = 200_000
)

// A connectionID numbers connections from 1, in order of first packet.
type connectionID session.Row

const none connectionID = 0

// A connection is one use of a session's addresses and ports.
type connection struct {
	span    filter.Span
	session session.Row
	// parent is the first of the parents whose kind says the most, or none.
	parent     connectionID
	handshakes session.Connection
	// streams has the stream of each direction, if that is being read.
	streams [2]streamID
	// kind is what it is to parent, and announces the kind of the latest port that it has announced itself.
	kind, announces kind
	isSelected      bool
	hasFIN          bool
}

// isAnnounced reports whether a parent has announced one of the connection's ports.
func (c *connection) isAnnounced() bool { return c.kind >= media }

func (f *Finder) connection(id connectionID) *connection { return f.connections.At(session.Row(id)) }

// findConnection sets the packet's connection, which the packet may begin.
func (f *Finder) findConnection(p *packet) {
	number, isNew := f.sessions.Number(p.flow)
	if isNew {
		f.begin(p, number)
	} else {
		p.id = *f.latest.At(number)
		p.connection, p.begins = f.connection(p.id), false
	}
	c := p.connection
	p.silence = p.time.Sub(c.span.Last)
	if p.flow.Protocol == dissect.TCP {
		f.followTCP(p)
	} else if p.silence.Abs() > idleTime || c.isAnnounced() && p.silence > lifetime {
		f.divide(p)
	}
}

// followTCP begins a connection at each new handshake. Small devices, and traffic
// that is replayed, begin each with the same sequence number.
func (f *Finder) followTCP(p *packet) {
	c, flags := p.connection, p.layers.TCPFlags
	isOver := c.hasFIN || p.silence > lifetime
	if c.handshakes.Follow(p.record, p.layers) || isOver && flags&(dissect.SYN|dissect.ACK) == dissect.SYN {
		f.divide(p)
	}
	if flags&dissect.FIN != 0 {
		p.connection.hasFIN = true
	}
}

func (f *Finder) begin(p *packet, number session.Row) {
	f.count++
	p.id, p.connection, p.begins = f.count, f.connection(f.count), true
	p.connection.session, p.connection.span = number, filter.Span{First: p.time, Last: p.time}
	*f.latest.At(number) = p.id
}

// divide makes a packet the first of a new connection of its session.
func (f *Finder) divide(p *packet) {
	switch before := p.connection; {
	case p.begins:
	case int(f.count) >= 2*f.sessions.Len()+spareConnections:
		f.undivided++
	default:
		f.begin(p, before.session)
		p.connection.handshakes = before.handshakes
	}
}
