package index

import (
	"iter"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Collector is a split.Sink that makes a Session of every bucket, whatever
// the group. It takes under 200 bytes for each. The zero Collector is empty.
type Collector struct {
	// tracker has one shard.
	tracker *session.Tracker
	counts  session.Counter
	flows   session.Column[dissect.Flow]
	marks   []session.Mark
}

// Write counts the window's entries.
func (c *Collector) Write(window *session.Batch) error {
	if c.tracker == nil {
		c.tracker = session.New(session.Options{Threads: 1})
	}
	window = c.tracker.Follow(window)
	c.marks = append(c.marks[:0], c.tracker.Marks(window)...)
	for i := range c.marks {
		mark := &c.marks[i]
		layers, first := &window.Layers[mark.Packet], c.flows.At(mark.Row)
		if mark.Began {
			*first = layers.Flow
			if !session.SenderIsClient(layers) {
				*first = session.Opposite(layers.Flow)
			}
		}
		mark.FromServer = !sentByClient(&layers.Flow, first)
	}
	return c.counts.Analyse(window, c.marks)
}

// sentByClient goes by address, so that it also serves buckets that hold
// several sessions. Ports decide only when a host talks to itself.
func sentByClient(packet, first *dissect.Flow) bool {
	return packet.Src == first.Src && (packet.SrcPort == first.SrcPort || packet.Dst != packet.Src)
}

// Flush does nothing.
func (*Collector) Flush() error { return nil }

// Finish does nothing.
func (*Collector) Finish() error { return nil }

// All yields each bucket's key and row, in order of first packet.
func (c *Collector) All() iter.Seq2[*session.Key, Session] {
	return func(yield func(*session.Key, Session) bool) {
		if c.tracker == nil {
			return
		}
		for number, ref := range c.tracker.All() {
			key := c.tracker.Key(ref)
			if !yield(&key, SessionOf(uint64(number), *c.flows.At(ref.Row), c.counts.At(ref.Row))) {
				return
			}
		}
	}
}
