package index

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A ManualBuilder is a Builder that is fed a packet at a time, from a split whose
// options it does not know. It keys the packets itself, so any group will do. If
// their layers may not be those of a plain split, Open refuses the index.
//
// AddBlock and AddPacket are for one goroutine. Commit may run on another.
type ManualBuilder struct {
	builder *Builder
	one     session.Batch
	// leftOut says that some packet of the split was not added, or added twice.
	leftOut, laterFragments bool
}

// NewManualBuilder starts an index.
func NewManualBuilder(store Store, o Options) *ManualBuilder {
	o.Threads, o.noNames = 1, true
	return &ManualBuilder{builder: NewBuilder(store, o)}
}

// AddBlock takes the next block of the capture.
func (m *ManualBuilder) AddBlock(block *pcapio.Block) {
	s := &m.builder.summary
	s.addWindow()
	s.addBlock(block)
}

// AddPacket takes the next packet of the capture into a span.
func (m *ManualBuilder) AddPacket(span *Span, window *session.Batch, entry *session.Entry) session.Mark {
	b, one, packet, layers := m.builder, &m.one, &window.Packets[entry.Index], &window.Layers[entry.Index]
	m.leftOut = m.leftOut || window.Number(int(entry.Index)) != b.summary.Packets+b.summary.window.Packets
	if !m.isPlain(packet, layers) {
		b.unreliable.Store(true)
	}
	one.Packets, one.Layers = append(one.Packets[:0], *packet), append(one.Layers[:0], *layers)
	b.tracker.Apply(one)
	b.analysis.Apply(one)
	b.summary.window.add(packet)
	marks := b.Marks(one)
	span.Digest.Add(one, marks)
	return marks[0]
}

// isPlain reports whether a scan of the packets that were added gives these layers.
func (m *ManualBuilder) isPlain(packet *pcapio.Packet, layers *dissect.Layers) bool {
	var plain dissect.Layers
	dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault, &plain)
	switch {
	case plain.Fragment != layers.Fragment:
		return false
	case plain.Fragment&dissect.LaterFragment != 0:
		m.laterFragments = true
		return true
	}
	return plain.Flow == layers.Flow
}

// Commit adds the next span to the index, and empties it.
func (m *ManualBuilder) Commit(span *Span) {
	// Which of its blocks are late is not known.
	for i := range span.Chunks {
		span.lateBlocks = span.lateBlocks || span.Chunks[i].Blocks
	}
	m.builder.addToTables(span)
}

// Finish stores the rest of the index, once every span is committed.
func (m *ManualBuilder) Finish() Root {
	b := m.builder
	b.summary.addWindow()
	// A later fragment may have its flow from a first one that was left out.
	if b.analysis.Finish() != nil || m.laterFragments && m.leftOut {
		b.unreliable.Store(true)
	}
	return b.Finish()
}
