package split

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A WaitingStep may change a batch again while it is applied to later ones. It bounds how far back it reaches.
type WaitingStep interface {
	Step
	// Complete finishes the oldest batch that the step still has, or reports false if that
	// must wait for later ones. With force, it waits no longer.
	Complete(batch *session.Batch, force bool) bool
}

// defaultStepWait is a waitingStage's maxWait unless the options have a FragmentWait.
const defaultStepWait = 4 * time.Second

// A waitingStage holds batches back until its step has completed them.
type waitingStage struct {
	*failure
	step WaitingStep
	next stage
	// maxWait is the longest that a batch of a live source is held.
	maxWait time.Duration
	held    container.Queue[*batch]
}

func (s *waitingStage) take(m message) {
	if b := m.batch; b != nil {
		s.attempt(infallible(func() { s.step.Apply(&b.Batch) }))
		b.waitingSince = time.Now()
		s.held.Push(b)
	}
	for s.held.Len() > 0 && s.complete(*s.held.Front(), m) {
		s.next.take(message{batch: s.held.Pop()})
	}
	if m.batch == nil {
		s.next.take(m)
	}
}

// complete reports whether a batch may go on. A live source is not waited for without end.
func (s *waitingStage) complete(b *batch, m message) (done bool) {
	isOverdue := m.caughtUp.Sub(b.waitingSince) >= s.maxWait
	failed := !s.attempt(infallible(func() { done = s.step.Complete(&b.Batch, m.end || isOverdue) }))
	return done || failed
}
