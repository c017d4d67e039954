package pipeline

import (
	"time"

	"github.com/capsplit/capsplit/internal/fragment"
	"github.com/capsplit/capsplit/internal/queue"
)

// recaptureWait is how long a live recapture holds packets behind a fragment
// that lacks its first one. An archive promises to store a packet within ten seconds.
const recaptureWait = 4 * time.Second

// A fragmentStage gives fragments the flow of their first fragment, and then
// keys the windows that could not be keyed before.
type fragmentStage struct {
	*failure
	resolver *fragment.Resolver
	key      func(*parcel)
	next     stage
	// patience, unless 0, ends a wait in place of a pause of the source.
	patience time.Duration
	// renumber makes the packets count from 0 without gaps.
	renumber bool
	packets  uint64

	held queue.Queue[*parcel] // the parcels of the resolver's windows
}

func (s *fragmentStage) take(m message) {
	if p := m.parcel; p != nil {
		if s.renumber {
			p.First, s.packets = s.packets, s.packets+uint64(len(p.Packets))
		}
		s.held.Push(p)
	}
	if !s.attempt(infallible(func() { s.resolve(m) })) {
		for s.held.Len() > 0 {
			s.next.take(message{parcel: s.held.Pop()})
		}
	}
	for s.held.Len() > 0 && s.resolver.Next() != nil {
		p := s.held.Pop()
		if !p.keyed {
			s.attempt(infallible(func() { s.key(p) }))
		}
		s.next.take(message{parcel: p})
	}
	if m.parcel == nil {
		s.next.take(m)
	}
}

func (s *fragmentStage) resolve(m message) {
	switch {
	case m.parcel != nil:
		s.resolver.Add(&m.parcel.Window, m.parcel.fragments)
	case m.end:
		s.resolver.Finish()
	case s.patience > 0:
		s.resolver.GiveUp(m.caughtUp.Add(-s.patience))
	case m.paused:
		s.resolver.GiveUp(m.caughtUp)
	default:
		s.resolver.GiveUpOnStale()
	}
}
