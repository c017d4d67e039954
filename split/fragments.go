package split

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// recaptureWait is how long a live recapture holds packets behind a fragment
// that lacks its first one. An archive promises to store a packet within ten seconds.
const recaptureWait = 4 * time.Second

// A fragmentStage gives fragments the flow of their first fragment, and then
// keys the windows that could not be keyed before.
type fragmentStage struct {
	*failure
	// resolver is nil until a fragment comes. It is made with tunnel and misjudged.
	resolver  *FragmentResolver
	tunnel    dissect.Tunnel
	misjudged func()

	key  func(*parcel)
	next stage
	// patience, unless 0, ends a wait in place of a pause of the source.
	patience time.Duration
	// renumber makes the packets count from 0 without gaps.
	renumber bool
	packets  uint64

	held container.Queue[*parcel] // the parcels of the resolver's windows
}

func (s *fragmentStage) take(m message) {
	p := m.parcel
	if p != nil && s.renumber {
		p.First, s.packets = s.packets, s.packets+uint64(len(p.Packets))
	}
	if p != nil && len(p.fragments) > 0 && s.resolver == nil {
		s.resolver = NewFragmentResolver(s.tunnel)
		s.resolver.Misjudged = s.misjudged
	}
	if s.resolver != nil {
		s.passSettled(m)
	} else if p != nil {
		s.pass(p)
	}
	if p == nil {
		s.next.take(m)
	}
}

// passSettled gives the resolver a message, and passes on the parcels that then wait no more.
func (s *fragmentStage) passSettled(m message) {
	if m.parcel != nil {
		s.held.Push(m.parcel)
	}
	resolved := s.attempt(infallible(func() { s.resolve(m) }))
	for s.held.Len() > 0 && (!resolved || s.resolver.Next() != nil) {
		s.pass(s.held.Pop())
	}
}

func (s *fragmentStage) pass(p *parcel) {
	if !p.keyed {
		s.attempt(infallible(func() { s.key(p) }))
	}
	s.next.take(message{parcel: p})
}

// abandoned counts the fragments whose wait was cut short. The stage may be nil.
func (s *fragmentStage) abandoned() uint64 {
	if s == nil || s.resolver == nil {
		return 0
	}
	return s.resolver.Abandoned()
}

func (s *fragmentStage) resolve(m message) {
	switch {
	case m.parcel != nil:
		s.resolver.Add(&m.parcel.Batch, m.parcel.fragments)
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
