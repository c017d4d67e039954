package split

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// A Recapture turns what the selection and the steps leave into a capture of its
// own, for a sink that indexes it. The sink gets the windows that a plain run
// over that capture would give: only the packets that had an entry, numbered from
// 0 and dissected to the default depth. A packet is dissected again only if the
// result may differ. All packets count, so the windows have no entries.
type Recapture struct {
	// Steps follow it. They must keep every packet.
	Steps []Step
	// Misjudged, if set, is called before the sinks finish if a live run gave up on
	// a first fragment that then came. Its keys are then not those of a scan.
	Misjudged func()
}

// simplify drops a recapture that would change nothing, and keeps its steps.
func (o *Options) simplify() (needed bool) {
	if !o.Selection.IsEmpty() || len(o.Steps) > 0 || o.Tunnel != dissect.TunnelDefault {
		return true
	}
	o.Group, o.Steps = group.Sessions(), o.Recapture.Steps
	return false
}

// recaptureStages returns the first of the stages that lead to next.
func (p *pipeline) recaptureStages(next stage) stage {
	p.indexed = &fragmentStage{
		failure: &p.failure, tunnel: dissect.TunnelDefault, patience: p.FragmentWait, renumber: true,
		next: p.stepStages(p.Recapture.Steps, next),
	}
	dealer, changed := dealerOf(p.Recapture.Steps), p.Edited || p.Tunnel != dissect.TunnelDefault
	return p.spread(&spreadStage{next: p.indexed, work: func(w *parcel) {
		keepEntered(&w.Batch)
		w.fragments = w.fragments[:0]
		for i := range w.Packets {
			// A fragment's first one may have been selected away.
			if packet, layers := &w.Packets[i], &w.Layers[i]; changed || layers.Fragment != 0 {
				dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault, layers)
				if layers.Fragment != 0 {
					w.fragments = append(w.fragments, i)
				}
			}
		}
		w.keyed = true
		if dealer != nil && len(w.fragments) == 0 {
			dealer.Partition(&w.Batch)
			w.dealt = true
		}
	}})
}

// keepEntered removes the packets that have no entry, and selects the rest.
func keepEntered(w *session.Batch) {
	kept, blocks := 0, w.Blocks
	w.Selected = w.Selected[:0]
	for i := range w.Entries {
		index := int(w.Entries[i].Index)
		if i > 0 && w.Entries[i].Index == w.Entries[i-1].Index {
			continue
		}
		for ; len(blocks) > 0 && blocks[0].Before <= index; blocks = blocks[1:] {
			blocks[0].Before = kept
		}
		w.Packets[kept], w.Layers[kept], w.Selected = w.Packets[index], w.Layers[index], append(w.Selected, uint32(kept))
		kept++
	}
	for i := range blocks {
		blocks[i].Before = kept
	}
	w.Packets, w.Layers, w.Entries, w.Numbers, w.Skipped = w.Packets[:kept], w.Layers[:kept], w.Entries[:0], w.Numbers[:0], 0
}
