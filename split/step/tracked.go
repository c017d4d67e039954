package step

import (
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/session"
)

// tracked is a step's own tracker, which is made when the step's fields have been set.
type tracked struct {
	tracker *session.Tracker
	_       [0]func() // these steps were never comparable
}

func (t *tracked) with(o session.Options) *session.Tracker {
	if t.tracker == nil {
		o.Threads = 1
		t.tracker = session.New(o)
	}
	return t.tracker
}

// Sessions starts a new bucket for the same key, by raising Key.Generation.
// The two directions of a conversation turn over together, even when each has
// a bucket of its own.
type Sessions struct {
	// Idle is the longest silence within a bucket; 0 allows any.
	Idle time.Duration
	// Reuse starts a bucket at each new TCP handshake on the same ports. It
	// applies to keys that hold a TCP flow.
	Reuse bool

	own tracked
}

// Apply gives each entry its generation.
func (s *Sessions) Apply(window *bucket.Window) {
	s.own.with(session.Options{Idle: s.Idle, Reuse: s.Reuse}).Apply(window)
}

// First keeps the start of each bucket, in whole packets. A packet is kept
// while its bucket is below both limits; a limit of 0 is none.
type First struct {
	Packets uint64
	// Bytes counts captured bytes of frames.
	Bytes uint64

	own tracked
}

// Apply drops the entries of buckets that are full.
func (f *First) Apply(window *bucket.Window) {
	f.own.with(session.Options{First: session.Size{Packets: f.Packets, Bytes: f.Bytes}}).Apply(window)
}

// A Census drops small buckets, in two runs over the same packets with the same
// keys. In the first it is a sink, which measures every bucket. In the second it
// is a step, which keeps the buckets that reach both minimums.
type Census struct {
	MinPackets uint64
	// MinBytes counts lengths on the wire.
	MinBytes uint64

	own     tracked
	buckets int
	second  bool
}

// Write counts the window's entries.
func (c *Census) Write(window *bucket.Window) error {
	tracker := c.own.with(session.Options{})
	tracker.Measure()
	tracker.Follow(window)
	c.buckets = tracker.Len()
	return nil
}

// Flush does nothing: a census has no output.
func (c *Census) Flush() error { return nil }

// Finish does nothing: a census has no output.
func (c *Census) Finish() error { return nil }

// Buckets returns the number of buckets that the first run saw, of any size.
func (c *Census) Buckets() int { return c.buckets }

// Apply drops the entries of small buckets, and of any that the first run did
// not see.
func (c *Census) Apply(window *bucket.Window) {
	tracker := c.own.with(session.Options{})
	if !c.second {
		c.second = true
		tracker.Rewind(func(_ session.Ref, size session.Size) bool {
			return size.Packets >= c.MinPackets && size.Bytes >= c.MinBytes
		})
	}
	tracker.Apply(window)
}
