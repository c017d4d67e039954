package split

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// A preparer dissects and selects the packets of batches, and gives them their entries.
type preparer struct {
	tunnel  dissect.Tunnel
	matcher *filter.Matcher
	assign  func(*session.Batch)
	times   func(filter.Span)
	asked   *filter.Selection
	// ordered says that the selection or the group must get the batches in order.
	ordered bool
	// dissectsInner says that tunnels beyond the run's depth are dissected too, and
	// entersInner that the group gets those Layers.
	dissectsInner, entersInner bool
	// dissectsAll says that packets are dissected even if they are not selected.
	dissectsAll bool
	// dissectsNone says that nothing in the run looks at Layers, so they are left as they are.
	dissectsNone bool
	// firstSharded is the first step if that is sharded, so that the readers can partition for it.
	firstSharded ShardedStep
	// digester is set if the sinks need no more than it attaches to a batch.
	digester Digester
	// fastKeys is set if most packets need not be dissected for the digester.
	fastKeys *group.FastPath
}

// newPreparer makes no entries if the options have no Group.
func newPreparer(o *Options, sinks []Sink) *preparer {
	p := &preparer{
		tunnel:       o.Tunnel,
		matcher:      o.Selection.Matcher(o.Tunnel),
		assign:       func(*session.Batch) {},
		times:        o.Times,
		asked:        o.Asked,
		dissectsAll:  slices.ContainsFunc(o.Steps, needsEveryPacket),
		firstSharded: firstIfSharded(o.Steps),
	}
	p.ordered = p.matcher.Ordered()
	p.entersInner = o.Innermost && o.Tunnel != o.Tunnel.Innermost()
	p.dissectsInner = p.entersInner || p.matcher.NeedsInner()
	if o.Group != nil {
		p.assign = o.Group.Assigner()
		p.ordered = p.ordered || o.Group.Ordered()
	}
	digester := commonDigester(sinks)
	if digester == nil || o.Redissection != nil {
		return p
	}
	p.dissectsNone = o.Selection.IgnoresHeaders() && o.Asked.IgnoresHeaders() && o.Group.IgnoresHeaders() && !slices.ContainsFunc(o.Steps, needsHeaders)
	if len(o.Steps) == 0 {
		p.digester = digester
		if o.Selection.IsEmpty() {
			p.fastKeys = o.Group.FastPathFor(o.Tunnel, digester.IgnoresKeys())
		}
	}
	return p
}

// prepare does all for a batch that does not depend on the batches before it. It may be
// called for many at once. If it cannot key the batch, the fragment stage does.
func (p *preparer) prepare(b *batch) {
	if p.times != nil && len(b.Packets) > 0 {
		p.times(spanOf(b.Packets))
	}
	b.partitioned = false
	b.resetFindings()
	b.digested = !p.ordered && p.digester != nil && p.prepareDigest(b)
	if b.digested {
		b.keyed = true
		return
	}
	b.resetFindings()
	p.dissect(&b.Batch, b)
	b.keyed = !p.ordered && !b.hasFragments()
	if b.keyed {
		p.key(b)
	}
}

func spanOf(packets []pcapio.Packet) filter.Span {
	span := filter.Span{First: packets[0].Time(), Last: packets[0].Time()}
	for i := range packets {
		t := packets[i].Time()
		span.Cover(filter.Span{First: t, Last: t})
	}
	return span
}

// resetFindings clears what preparer.dissect notes.
func (b *batch) resetFindings() {
	b.fragments.clear()
	b.innerFragments.clear()
	b.unknownLinks = b.unknownLinks[:0]
}

// dissect dissects those packets of b that may be selected. It notes fragments and
// unknown link types in whole, which is the batch that b is all or a chunk of.
func (p *preparer) dissect(b *session.Batch, whole *batch) {
	if p.dissectsAll {
		b.Selected = slices.Grow(b.Selected[:0], len(b.Packets))[:len(b.Packets)]
		for i := range b.Selected {
			b.Selected[i] = uint32(i)
		}
	} else {
		p.matcher.Screen(b)
	}
	b.Layers = slices.Grow(b.Layers[:0], len(b.Packets))[:len(b.Packets)]
	inner := filter.InnerOf(b)
	if p.dissectsNone {
		inner.Clear()
		return
	}
	for _, i := range b.Selected {
		packet, layers := &b.Packets[i], &b.Layers[i]
		dissect.Dissect(packet.Interface.LinkType, packet.Frame(), p.tunnel, layers)
		switch {
		case layers.Fragment != 0:
			whole.fragments.add(int(i), packet, p.tunnel)
		case layers.Stop == dissect.UnknownLink && p.asked.HasTime(packet.Time()):
			whole.unknownLinks.add(packet.Interface.LinkType, 1)
		}
	}
	if p.dissectsInner {
		inner.Dissect(b, p.tunnel)
	} else {
		inner.Clear()
	}
	for _, i := range inner.Fragments {
		whole.innerFragments.add(i, &b.Packets[i], p.tunnel.Innermost())
	}
}

// key selects the packets of a dissected batch, and gives them their entries.
func (p *preparer) key(b *batch) {
	p.matcher.Select(&b.Batch)
	if p.entersInner {
		filter.InnerOf(&b.Batch).Enter(&b.Batch)
	}
	p.assign(&b.Batch)
	if p.digester != nil {
		p.digester.Begin(&b.Batch)
		p.digester.Add(&b.Batch, &b.Batch, 0)
	}
	b.partitioned = p.firstSharded != nil
	if b.partitioned {
		p.firstSharded.Partition(&b.Batch)
	}
}
