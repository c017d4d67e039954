package job

import (
	"context"
	"fmt"
	"math"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// edits are the steps that change a pass's packets. Each is nil if it is not asked for.
type edits struct {
	decap      *edit.Decap
	pseudonyms *edit.Pseudonymize
	cutAndMask *edit.Edit
}

// addRewrites adds the first steps, which change the packets between selecting and grouping.
// The selection thus takes them as captured, and all that follows as they are written.
func (p *pass) addRewrites(o *split.Options) {
	if p.Limits.Decap {
		p.edits.decap = edit.NewDecap(p.Buckets.Tunnel)
		o.Steps, o.Innermost = append(o.Steps, p.edits.decap), true
	}
	if p.Limits.Key != nil {
		p.edits.pseudonyms = &edit.Pseudonymize{Key: p.Limits.Key, Tunnel: p.Buckets.Tunnel, HeadersOnly: p.Limits.HeadersOnly, EveryFlow: p.tracking.numbersSessions}
		o.Steps = append(o.Steps, split.Independent{Step: p.edits.pseudonyms})
	}
	if len(o.Steps) > 0 {
		o.Group, o.Steps = group.Whole(), append(o.Steps, split.Regroup(o.Group, nil))
		o.Edited = true
	}
}

// addEdits adds the step that cuts and masks the packets that are written, if one is needed.
func (p *pass) addEdits(o *split.Options) {
	limits := &p.Limits
	step := &edit.Edit{
		SnapLength:  int(min(limits.SnapLength, math.MaxInt32)),
		Mask:        limits.Mask,
		HeadersOnly: limits.HeadersOnly,
		Tunnel:      p.Buckets.Tunnel,
	}
	switch {
	case p.Output.Kind == ToArrays: // arrays cut each packet themselves, counting from their layer
		step.SnapLength = 0
	case p.Output.Format.Type == files.Stream: // a stream holds no headers, but needs them intact to order its bytes
		step.Mask &= dissect.MaskName
	}
	if step.SnapLength == 0 && step.Mask == 0 && !step.HeadersOnly {
		return
	}
	p.edits.cutAndMask = step
	o.Edited = true
	if step.IsOrdered() {
		o.Steps = append(o.Steps, step)
	} else {
		o.Steps = append(o.Steps, split.Independent{Step: step})
	}
}

// reportEdits tells the user what the edits could not do, and returns how many packets they could not parse.
func (p *pass) reportEdits(ctx context.Context) (unmasked uint64) {
	if p.edits.decap != nil {
		p.reportFragments(ctx, p.edits.decap.Fragments)
	}
	return p.warnOfUnmasked(ctx)
}

// reportFragments explains why --decap wrote fewer packets than were selected, or left some in their tunnels.
func (p *pass) reportFragments(ctx context.Context, fragments edit.FragmentCounts) {
	if fragments.Merged > 0 {
		notice.Note(ctx, fmt.Sprintf("%s: --decap joined the IP fragments of tunnels, which makes %s fewer; those count as filtered",
			p.task.name(), units.Counted(fragments.Merged, "packet")))
	}
	if fragments.Kept > 0 {
		notice.Note(ctx, fmt.Sprintf("%s: --decap kept the tunnel's headers on %s, because the rest of the datagram was not captured or not selected",
			p.task.name(), units.Counted(fragments.Kept, "IP fragment")))
	}
}

// warnOfUnmasked reports the packets that the edits could not parse, and returns how many there are.
func (p *pass) warnOfUnmasked(ctx context.Context) uint64 {
	var unmasked *edit.Unmasked
	option, zeroes := "--pseudonymize", true
	switch e := p.edits; {
	case e.pseudonyms != nil:
		unmasked = &e.pseudonyms.Unmasked
	case e.cutAndMask != nil:
		unmasked = &e.cutAndMask.Unmasked
		option = "--mask"
		zeroes = e.cutAndMask.Mask.Identifies()
	default:
		return 0
	}
	zeroed := fmt.Sprintf("%s: %s zeroed what it could not parse of %s", p.task.name(), option, unmasked)
	switch {
	case unmasked.Packets() == 0:
	case !zeroes:
		notice.Warn(ctx, fmt.Sprintf("%s: --mask could not parse all of %s; add ip to the mask to zero those parts", p.task.name(), unmasked))
	case unmasked.HasUnknownLink(): // nothing is left of such packets
		notice.Warn(ctx, zeroed)
	default:
		notice.Note(ctx, zeroed)
	}
	return unmasked.Packets()
}
