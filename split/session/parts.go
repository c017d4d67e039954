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
}

// HasParts reports whether sessions are divided at all.
func (c Cuts) HasParts() bool { return c != Cuts{} }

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

// findPart sets the row and generation of a packet's part, which the packet may begin.
func (s *shard) findPart(b *Batch, l *lookup, out *result) {
	current := s.parts.At(out.conversation)
	packet, key := &b.Packets[l.packet], &b.Entries[l.entry].Key
	layers := &b.Layers[l.packet]
	isNew := !current.hasTime
	var now pcapio.Time
	ended := false
	if s.options.Idle > 0 || s.options.Active > 0 {
		now = packet.Stamp().Time() // which is faster than packet.Time for the usual formats
		ended = s.timesOut(current, now)
	}
	if s.options.Reuse && key.Flow.Protocol == dissect.TCP {
		tcp := s.connections.At(out.conversation)
		if ended {
			*tcp = Connection{}
		}
		ended = tcp.Follow(packet, layers) || ended
	}
	if s.options.Active > 0 {
		start := s.starts.At(out.conversation)
		expired := !isNew && !ended && now.Sub(*start) > s.options.Active
		if isNew || ended || expired {
			*start = now
			// Either end may send the first packet after such a cut, so only a handshake changes the roles.
			out.continues = expired && layers.TCPFlags&dissect.SYN == 0
			if !out.continues {
				current.role = roleFlag(layers, l.reversed)
			}
		}
		ended = ended || expired
	}
	if s.expiry != nil { // the new part takes over the row of the old one
		if ended {
			s.restart(out.row)
		}
		s.touch(out.row, isNew, now)
		return
	}
	if ended {
		current.generation++
	}
	out.generation = current.generation
	if current.generation > 0 || l.swapped {
		own := *key
		own.Generation = current.generation
		out.row = s.keys.insertKey(&own)
	}
}

// timesOut notes the time of a part's next packet, and reports whether the part has ended before it.
func (s *shard) timesOut(p *part, now pcapio.Time) bool {
	silence := p.silenceUntil(now)
	// A tracker that forgets runs for so long that the clock may be set back under it.
	setBack := s.expiry != nil && silence < -s.options.Idle
	ended := p.hasTime && s.options.Idle > 0 && (silence > s.options.Idle || setBack)
	if !p.hasTime || ended || silence > 0 {
		p.latestSeconds, p.latestNanos = now.Seconds, now.Nanos
		p.hasTime = true
	}
	return ended
}
