package session

import (
	"math/bits"

	"github.com/capsplit/capsplit/pcapio"
)

// Counts is the traffic of one session. It fills one cache line.
type Counts struct {
	firstSeconds, lastSeconds int64
	firstNanos, lastNanos     int32
	// Sent is the client's traffic and then the server's, in lengths on the wire.
	Sent [2]Size
	// TCPFlags has every flag that was set in some packet.
	TCPFlags uint8
	// Fragments says that some packet was an IP fragment.
	Fragments bool
}

// First returns the earliest time of a packet.
func (c *Counts) First() pcapio.Time {
	return pcapio.Time{Seconds: c.firstSeconds, Nanos: c.firstNanos}
}

// Last returns the latest time of a packet.
func (c *Counts) Last() pcapio.Time { return pcapio.Time{Seconds: c.lastSeconds, Nanos: c.lastNanos} }

// A Counter is the analyser that keeps Counts. The zero Counter is ready.
type Counter struct{ Column[Counts] }

// Analyse implements Analyser.
func (c *Counter) Analyse(b *Batch, marks []Mark) error {
	for i := range marks {
		c.Prefetch(marks, i)
		mark := &marks[i]
		c.Cover(mark.Row + 1)
		counts := c.Known(mark.Row)
		layers, when := &b.Layers[mark.Packet], mark.Time()
		switch {
		case mark.Began:
			*counts = Counts{firstSeconds: when.Seconds, firstNanos: when.Nanos}
			fallthrough
		case !isBefore(when, counts.Last()):
			counts.lastSeconds, counts.lastNanos = when.Seconds, when.Nanos
		case isBefore(when, counts.First()):
			counts.firstSeconds, counts.firstNanos = when.Seconds, when.Nanos
		}
		counts.Sent[mark.Side()].addPacket(uint64(mark.Wire))
		counts.TCPFlags |= layers.TCPFlags
		counts.Fragments = counts.Fragments || layers.Fragment != 0
	}
	return nil
}

// isBefore is a.Compare(b) < 0, as one subtraction with borrow. It is inlined and has no branch.
func isBefore(a, b pcapio.Time) bool {
	const signBit = 1 << 63
	_, borrow := bits.Sub64(uint64(a.Nanos), uint64(b.Nanos), 0)
	_, borrow = bits.Sub64(uint64(a.Seconds)^signBit, uint64(b.Seconds)^signBit, borrow)
	return borrow != 0
}
