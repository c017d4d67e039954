package session

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
)

// agreeingPackets is how many packets in a row must find a session idle before it is
// forgotten, so that one packet with a wrong time does not end every session.
const agreeingPackets = 8

// expiry is what a shard needs in order to forget sessions.
type expiry struct {
	maxSessions int
	overflow    func()
	// byLastPacket has the rows in the order of their last packets.
	byLastPacket container.List
	// recent is a ring of the times of the last packets, and packets counts all of them.
	recent  [agreeingPackets]pcapio.Time
	packets uint64
}

// ForgetIdle makes the tracker fit for a capture without end: its memory then follows
// the sessions that are under way. Call it before anything else uses the tracker. It
// needs Options.Idle, and does not combine with Keyless, IDs, Sessions or Rewind.
//
// A session that is silent for longer than Idle is forgotten, and starts anew with its
// next packet. So does one whose clock is set back by more than that. Keys keep their
// Generation. Beyond maxSessions, the session that has been silent the longest is
// forgotten early, and overflow is called.
//
// Rows are reused, so an analyser must reset its state at a mark that has Began. The
// methods that look up rows, such as Key, At and All, must not be used.
func (t *Tracker) ForgetIdle(maxSessions int, overflow func()) {
	// What is forgotten depends on the packets of all sessions. With several shards,
	// the result would depend on their number.
	t.shards, t.numbering.shards = t.shards[:1], t.numbering.shards[:1]
	t.shards[0].expiry = &expiry{maxSessions: maxSessions, overflow: overflow}
	t.forgets = true
}

// touch notes a packet of a row. A new row makes the shard forget others if it can.
func (s *shard) touch(row Row, isNew bool, now pcapio.Time) {
	e := s.expiry
	e.recent[e.packets%agreeingPackets] = now
	e.packets++
	if isNew {
		s.forgetOldest()
		e.byLastPacket.PushBack(container.ID(row))
	} else {
		e.byLastPacket.MoveToBack(container.ID(row))
	}
}

// forgetOldest forgets the sessions that are idle, and any that exceed maxSessions.
func (s *shard) forgetOldest() {
	e := s.expiry
	for oldest, found := e.byLastPacket.Front(); found; oldest, found = e.byLastPacket.Front() {
		row := Row(oldest)
		if !s.isIdle(row) {
			if s.keys.index.Len() <= e.maxSessions {
				return
			}
			e.overflow()
		}
		e.byLastPacket.Remove(oldest)
		s.keys.remove(row)
		s.restart(row)
		*s.parts.At(row) = part{}
		if s.options.Reuse {
			*s.connections.At(row) = Connection{}
		}
	}
}

// isIdle reports whether all of the recent packets are further than Idle from a row's last one.
func (s *shard) isIdle(row Row) bool {
	if s.expiry.packets < agreeingPackets {
		return false
	}
	current := s.parts.At(row)
	for _, now := range s.expiry.recent {
		if current.silenceUntil(now).Abs() <= s.options.Idle {
			return false
		}
	}
	return true
}

// restart makes a row's next packet the first of a session.
func (s *shard) restart(row Row) {
	*s.flags.At(row) = 0
	if s.options.First != (Size{}) {
		*s.sizes.At(row) = Size{}
	}
}
