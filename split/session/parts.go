package session

import (
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// Cuts say where a new part of a session starts. Each part has the next Key.Generation. Both
// directions start their new part together, even when each has a bucket of its own.
type Cuts struct {
	// Idle cuts after a longer silence, and Active at the first packet that comes longer after the start of the part.
	Idle, Active time.Duration
	// Reuse cuts at a new TCP handshake.
	Reuse bool
	// FlowMeter cuts at a SYN after a connection has closed, as CICFlowMeter does, and gives
	// each part an Opening. It needs Active, and entries that are keyed by session.
	FlowMeter bool
}

// HasParts reports whether sessions are divided at all.
func (c *Cuts) HasParts() bool { return *c != Cuts{} }

// A part is the current stretch of a conversation that Cuts divide.
type part struct {
	// The time of the latest packet is valid if hasTime. It never runs backwards, so a
	// late packet makes no silence appear. It is not a pcapio.Time, which has padding.
	latestSeconds int64
	latestNanos   int32
	generation    uint32
	hasTime       bool
	// role is the roleFlag of the latest part that did not just continue the one before.
	role rowFlags
}

// silenceUntil returns the time since the part's latest packet.
func (p *part) silenceUntil(now pcapio.Time) time.Duration {
	return now.Sub(pcapio.Time{Seconds: p.latestSeconds, Nanos: p.latestNanos})
}

// keysByConversation reports whether packets are looked up under Key.conversation.
func (t *Tracker) keysByConversation() bool { return t.options.HasParts() && !t.forgets }

// conversation returns the key under which all parts of a bucket, in both directions,
// share their state. It reports whether that key has the ends exchanged.
func (k *Key) conversation() (conversation Key, swapped bool) {
	conversation = *k
	conversation.Generation = 0
	hasTwoEnds := k.Flow.Ports != dissect.NoPorts || k.Flow.Dst != dissect.Addr{}
	swapped = hasTwoEnds && k.Flow.Reversed()
	if swapped {
		conversation.Flow.SetSession(&k.Flow)
	}
	return conversation, swapped
}

// A place says whether a packet begins a part, and why.
type place uint8

const (
	withinPart place = iota
	// atFirstPacket is the start of a conversation.
	atFirstPacket
	// afterEnd follows a silence, or is the start of another connection.
	afterEnd
	// afterActive follows a part that has only lasted too long.
	afterActive
)

// An arrival is how a packet stands to its conversation.
type arrival struct {
	place place
	time  pcapio.Time
	// silence is set only if some cut goes by time.
	silence time.Duration
}

// findPart sets the row and generation of a packet's part, which the packet may begin.
func (s *shard) findPart(b *Batch, l *lookup, at *arrival, out *result) {
	current := s.parts.At(out.conversation)
	var metered *meteredFlow
	if s.options.FlowMeter {
		metered = s.meteredFlows.At(out.conversation)
	}
	s.locate(b, l, at, out.conversation, current, metered)
	if at.place != withinPart {
		// Either end may send the first packet after a cut by Active, so only a handshake changes the roles.
		out.keepsRoles = at.place == afterActive && l.tcpFlags&dissect.SYN == 0
		if !out.keepsRoles {
			current.role = roleFlag(&b.Layers[l.packet], l.reversed)
		}
	}
	ended := at.place == afterEnd || at.place == afterActive
	if s.expiry != nil { // the new part takes over the row of the old one
		if ended {
			s.restart(out.row)
		}
		s.touch(out.row, at.place == atFirstPacket, at.time)
		return
	}
	if ended {
		current.generation++
	}
	out.generation = current.generation
	if current.generation > 0 || l.swapped {
		own := b.Entries[l.entry].Key
		own.Generation = current.generation
		out.row = s.keys.insertKey(&own)
	}
	if metered != nil {
		s.meter(metered, l, at, out.row)
	}
}

// locate applies each of the Cuts to a packet.
func (s *shard) locate(b *Batch, l *lookup, at *arrival, conversation Row, current *part, metered *meteredFlow) {
	o := s.options
	if o.Idle > 0 || o.Active > 0 {
		at.silence = current.silenceUntil(at.time)
		at.place = s.placeBySilence(current, at)
	}
	if o.Reuse && l.protocol == dissect.TCP {
		tcp := s.connections.At(conversation)
		if at.place == afterEnd {
			*tcp = Connection{}
		}
		if tcp.Follow(&b.Packets[l.packet], &b.Layers[l.packet]) {
			at.place = afterEnd
		}
	}
	if metered != nil && metered.endsBefore(l.tcpFlags) {
		at.place = afterEnd
	}
	if o.Active > 0 {
		start := s.starts.At(conversation)
		if at.place == withinPart && at.time.Sub(*start) > o.Active {
			at.place = afterActive
		}
		if at.place != withinPart {
			*start = at.time
		}
	}
}

// placeBySilence notes the time of a part's next packet, and returns its place as far as Idle decides that.
func (s *shard) placeBySilence(p *part, at *arrival) (found place) {
	idle := s.options.Idle
	// A tracker that forgets runs for so long that the clock may be set back under it.
	setBack := s.expiry != nil && at.silence < -idle
	switch {
	case !p.hasTime:
		found = atFirstPacket
	case idle > 0 && (at.silence > idle || setBack):
		found = afterEnd
	case at.silence <= 0:
		return withinPart
	}
	p.latestSeconds, p.latestNanos, p.hasTime = at.time.Seconds, at.time.Nanos, true
	return found
}
