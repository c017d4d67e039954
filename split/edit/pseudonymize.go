package edit

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Pseudonymize replaces the selected packets with copies that have pseudonyms
// for their addresses, also in their Layers. The copies live until the window is
// released. Of pcapng's metadata, it keeps only numbers.
//
// It belongs between selecting and grouping, after later fragments have been
// given their flows. It may be applied to many windows at once, in any order.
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

	bare    pcapio.Bare
	arenas  arenas
	workers freeList[pseudonymizer]
}

// A pseudonymizer rewrites one window at a time.
type pseudonymizer struct {
	dissect.Pseudonymizer
	missed misses
	copier bareCopier
}

// Apply rewrites the window's selected packets and its blocks.
func (p *Pseudonymize) Apply(window *session.Batch) {
	window.Blocks = p.bare.Blocks(window.Blocks)
	arena := p.arenas.lendTo(window)
	worker := p.workers.take(func() *pseudonymizer {
		return &pseudonymizer{Pseudonymizer: dissect.Pseudonymizer{Map: p.Key.NewMap(), Tunnel: p.Tunnel}, copier: bareCopier{bare: &p.bare}}
	})
	records := arena.records
	for _, i := range window.Selected {
		packet := &window.Packets[i]
		records = worker.copier.replace(records, packet)
		linkType := packet.Interface.LinkType
		if stop := worker.Pseudonymize(linkType, packet.Frame(), &window.Layers[i]); stop != dissect.Complete && !p.HeadersOnly {
			worker.missed.add(miss{stop, linkType})
		}
	}
	arena.records = records
	if p.EveryFlow {
		selected := window.Selected
		for i := range window.Layers {
			if len(selected) > 0 && int(selected[0]) == i {
				selected = selected[1:]
			} else {
				worker.PseudonymizeFlow(&window.Layers[i].Flow)
			}
		}
	}
	p.Unmasked.take(&worker.missed)
	p.workers.put(worker)
}
