package dataset

import (
	"iter"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// Shards that share a capture each have some of its sessions. Times can tie or go back,
// and the parts of a session share an id, so neither tells how one run would order them.
// Each shard therefore records the order of its rows: the capture's number, above that
// of the row's first packet.
const packetBits = 44

// Sinks returns all that must see the capture's packets, in a run that tracks its sessions.
func (c Capture) Sinks() []split.Sink {
	b := c.builder
	if !b.options.SharesInputs {
		return []split.Sink{c.Sink()}
	}
	b.captures++
	return []split.Sink{c.Sink(), &orderSink{order: &b.order, firstRow: b.rows, capture: b.captures - 1}}
}

// An orderSink records the order of one capture's rows.
type orderSink struct {
	order    *session.Column[uint64]
	firstRow int
	capture  uint64
	tracker  *session.Tracker
}

func (s *orderSink) UseTracker(tracker *session.Tracker) { s.tracker = tracker }

func (s *orderSink) Write(batch *session.Batch) error {
	marks := s.tracker.Marks(batch)
	for i := range marks {
		if mark := &marks[i]; mark.Began {
			*s.order.At(session.Row(s.firstRow + int(mark.Number))) = s.capture<<packetBits | batch.Number(int(mark.Packet))
		}
	}
	return nil
}

func (*orderSink) Flush() error  { return nil }
func (*orderSink) Finish() error { return nil }

// orderOf returns a row's cell in the column order, if there is one.
func (b *Builder) orderOf(row int) string {
	if !b.options.SharesInputs {
		return ""
	}
	return strconv.FormatUint(*b.order.At(session.Row(row)), 10)
}

// Interleaved yields each dataset alone, but those shards together that share their
// inputs and follow each other. The name is that of their directory.
func Interleaved(datasets []Stored) iter.Seq2[string, []Stored] {
	return func(yield func(string, []Stored) bool) {
		for rest := datasets; len(rest) > 0; {
			name, count := rest[0].Dir, 1
			for count < len(rest) && rest[count].completes(rest[:count]) {
				name = filepath.Dir(filepath.Clean(rest[0].Dir))
				count++
			}
			if !yield(name, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// completes reports whether s is a further shard of the inputs that some shards share.
func (s *Stored) completes(shards []Stored) bool {
	return s.SharesInputs && !slices.ContainsFunc(shards, func(other Stored) bool {
		return !other.SharesInputs || other.Shards != s.Shards || *other.Shard == *s.Shard
	})
}
