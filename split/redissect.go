package split

import (
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// redissectionWait is how long a live run that re-dissects holds packets behind a fragment
// that lacks its first one. An archive promises to store a packet within ten seconds.
const redissectionWait = 4 * time.Second

// A Redissection dissects the packets again after the selection and the steps, for a sink
// that indexes what it stores. The sink gets the batches that a plain run over its own
// output would give: only the packets that had an entry, numbered from 0 and dissected to
// the default depth. Every packet in them is written, so they have no entries.
type Redissection struct {
	// Steps are applied to those batches. They must keep every packet.
	Steps []Step
	// Misjudged, if set, is called before the sinks finish if a live run gave up on
	// a first fragment that then came. The flows then differ from those of a later scan.
	Misjudged func()
	// Outlasted, if set, is called if a first fragment came too many bytes after a later one to
	// be waited for. A reading that skips the packets between the two would then find other flows.
	Outlasted func()
}

// keepsCapture reports whether a run leaves every packet, and its Layers, as a plain run has it.
func (o *Options) keepsCapture() bool {
	return o.Selection.IsEmpty() && len(o.Steps) == 0 && o.Tunnel == dissect.TunnelDefault
}

// redissectionStages returns the first of the stages that lead to next.
func (p *pipeline) redissectionStages(next stage) stage {
	steps := p.Redissection.Steps
	p.lastFragments = &fragmentStage{
		failure: &p.failure, maxWait: p.FragmentWait,
		renumber: true, next: p.stepStages(steps, next),
	}
	firstSharded := firstIfSharded(steps)
	everyPacket := p.Edited || p.Tunnel != dissect.TunnelDefault
	return p.addParallel(&parallelStage{next: p.lastFragments, work: func(b *batch) {
		keepPacketsWithEntry(&b.Batch)
		b.redissect(everyPacket)
		b.keyed = true
		if firstSharded != nil && b.fragments.isEmpty() {
			firstSharded.Partition(&b.Batch)
			b.partitioned = true
		}
	}})
}

// redissect dissects every packet again, or else only the fragments. Those always need
// it, since the first fragment that gave them their flow may have been left out.
func (b *batch) redissect(everyPacket bool) {
	b.fragments.clear()
	b.innerFragments.clear()
	for i := range b.Packets {
		packet, layers := &b.Packets[i], &b.Layers[i]
		if !everyPacket && layers.Fragment == 0 {
			continue
		}
		dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault, layers)
		if layers.Fragment != 0 {
			b.fragments.add(i, packet, dissect.TunnelDefault)
		}
	}
}

// keepPacketsWithEntry removes the other packets, selects the rest, and drops the entries.
func keepPacketsWithEntry(b *session.Batch) {
	kept := 0
	blocks := b.Blocks
	b.Selected = b.Selected[:0]
	for i := range b.Entries {
		if !b.IsFirstEntry(i) {
			continue
		}
		index := int(b.Entries[i].Index)
		for ; len(blocks) > 0 && blocks[0].Before <= index; blocks = blocks[1:] {
			blocks[0].Before = kept
		}
		b.Packets[kept], b.Layers[kept] = b.Packets[index], b.Layers[index]
		b.Selected = append(b.Selected, uint32(kept))
		kept++
	}
	for i := range blocks {
		blocks[i].Before = kept
	}
	b.Packets, b.Layers = b.Packets[:kept], b.Layers[:kept]
	b.Entries, b.Numbers = b.Entries[:0], b.Numbers[:0]
	b.Skipped = 0
}
