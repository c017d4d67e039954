package split

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
)

// A fragmentStage gives fragments the flow of their first fragment, and then keys the
// batches that could not be keyed before. While a fragment waits, it holds back that
// batch and those after it, which keeps the capture's order.
type fragmentStage struct {
	*failure
	resolver fragmentResolver
	// inner is nil unless the run looks into tunnels beyond its own depth.
	inner *fragmentResolver
	// key may be nil if all batches arrive keyed.
	key  func(*batch)
	next stage
	// maxWait is the longest that a fragment of a live source waits. If it is 0, the
	// wait ends when the source pauses.
	maxWait time.Duration
	// renumber makes the packets count from 0 without gaps, and packets is that count.
	renumber bool
	packets  uint64

	held container.Queue[*batch]
}

func (s *fragmentStage) take(m message) {
	b := m.batch
	if b != nil && s.renumber {
		b.First = s.packets
		s.packets += uint64(len(b.Packets))
	}
	if b != nil && !b.hasFragments() && s.held.Len() == 0 {
		s.pass(b)
		return
	}
	if b != nil {
		b.waitingFragments = 0
		s.held.Push(b)
	}
	failed := !s.attempt(infallible(func() {
		s.resolve(&s.resolver, m)
		if s.inner != nil {
			s.resolve(s.inner, m)
		}
	}))
	for s.held.Len() > 0 && (failed || (*s.held.Front()).waitingFragments == 0) {
		s.pass(s.held.Pop())
	}
	if b == nil {
		s.next.take(m)
	}
}

func (s *fragmentStage) resolve(r *fragmentResolver, m message) {
	switch {
	case m.batch != nil:
		r.add(m.batch)
	case m.end:
		r.finish()
	case s.maxWait > 0:
		r.abandonBefore(m.caughtUp.Add(-s.maxWait))
	case m.paused:
		r.abandonBefore(m.caughtUp)
	default:
		r.abandonStale()
	}
}

func (s *fragmentStage) pass(b *batch) {
	if !b.keyed {
		s.attempt(infallible(func() { s.key(b) }))
	}
	s.next.take(message{batch: b})
}
