package edit

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Pseudonymize replaces the selected packets with copies that have pseudonyms
// for their addresses, also in their Layers. The copies live until the batch is
// released. Of pcapng's metadata, it keeps only numbers.
//
// It belongs between selecting and grouping, after later fragments have been
// given their flows. It may be applied to many batches at once, in any order.
type Pseudonymize struct {
	Key *dissect.PseudonymKey
	// Tunnel gives the added ports of tunnels. Its depth does not matter.
	Tunnel dissect.Tunnel
	// HeadersOnly says that an Edit will cut off all but the headers. Then
	// no packet counts as unparsed.
	HeadersOnly bool
	// EveryFlow gives pseudonyms to the Layers of the packets that are not
	// selected too, for a tracker that numbers all sessions.
	EveryFlow bool

	Unmasked Unmasked

	bare    pcapio.MetadataStripper
	arenas  arenas
	workers freeList[pseudonymizer]
}

// A pseudonymizer rewrites one batch at a time.
type pseudonymizer struct {
	dissect.Pseudonymizer
	failures failureCounts
	copier   bareCopier
}

// Apply rewrites the batch's selected packets and its blocks.
func (p *Pseudonymize) Apply(batch *session.Batch) {
	batch.Blocks = p.bare.Blocks(batch.Blocks)
	arena := p.arenas.attachTo(batch)
	worker := p.workers.take(p.newWorker)
	records := arena.records
	for _, i := range batch.Selected {
		packet := &batch.Packets[i]
		records = worker.copier.replace(records, packet)
		linkType := packet.Interface.LinkType
		stop := worker.Pseudonymize(linkType, packet.Frame(), &batch.Layers[i])
		if stop != dissect.Complete && !p.HeadersOnly {
			worker.failures.add(parseFailure{stop, linkType})
		}
	}
	arena.records = records
	if p.EveryFlow {
		worker.pseudonymizeUnselectedFlows(batch)
	}
	p.Unmasked.take(&worker.failures)
	p.workers.put(worker)
}

func (p *Pseudonymize) newWorker() *pseudonymizer {
	return &pseudonymizer{
		Pseudonymizer: dissect.Pseudonymizer{Pseudonyms: p.Key.NewPseudonyms(), Tunnel: p.Tunnel},
		copier:        bareCopier{bare: &p.bare},
	}
}

func (p *pseudonymizer) pseudonymizeUnselectedFlows(batch *session.Batch) {
	selected := batch.Selected
	for i := range batch.Layers {
		if len(selected) > 0 && int(selected[0]) == i {
			selected = selected[1:]
		} else {
			p.PseudonymizeFlow(&batch.Layers[i].Flow)
		}
	}
}
