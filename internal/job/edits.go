package job

import (
	"context"
	"fmt"
	"math"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/files"
)

// edits are the steps that change a pass's packets. Each is nil if it is not asked for.
type edits struct {
	pseudonyms *edit.Pseudonymize
	cutAndMask *edit.Edit
}

// addEdits adds the step that cuts and masks the packets that are written, if there is one.
func (p *pass) addEdits(o *split.Options) {
	l := &p.Limits
	change := &edit.Edit{SnapLength: int(min(l.SnapLength, math.MaxInt32)), Mask: l.Mask, HeadersOnly: l.HeadersOnly, Tunnel: p.Buckets.Tunnel}
	switch t := p.Output.Format.Type; {
	case p.Output.Kind == ToArrays: // which cut each packet at their layer
		change.SnapLength = 0
	case t == files.Stream: // which writes no header, but needs them to place the bytes
		change.Mask &= dissect.MaskName
	}
	if change.SnapLength == 0 && change.Mask == 0 && !change.HeadersOnly {
		return
	}
	p.edits.cutAndMask, o.Edited = change, true
	if change.IsOrdered() {
		o.Steps = append(o.Steps, change)
	} else {
		o.Steps = append(o.Steps, split.Independent{Step: change})
	}
}

// warnOfUnmasked tells of the packets that the edits could not parse, and returns how many there are.
func (p *pass) warnOfUnmasked(ctx context.Context) uint64 {
	var unmasked *edit.Unmasked
	option, zeroes := "--pseudonymize", true
	switch e := p.edits; {
	case e.pseudonyms != nil:
		unmasked = &e.pseudonyms.Unmasked
	case e.cutAndMask != nil:
		unmasked, option, zeroes = &e.cutAndMask.Unmasked, "--mask", e.cutAndMask.Mask.Identifies()
	default:
		return 0
	}
	zeroed := fmt.Sprintf("%s: %s zeroed what it could not parse of %s", p.task.name(), option, unmasked)
	switch {
	case unmasked.Packets() == 0:
	case !zeroes:
		notice.Warn(ctx, fmt.Sprintf("%s: --mask could not parse all of %s; add ip to the mask to zero those parts", p.task.name(), unmasked))
	case unmasked.HasUnknownLink(): // such packets are of no use any more
		notice.Warn(ctx, zeroed)
	default:
		notice.Note(ctx, zeroed)
	}
	return unmasked.Packets()
}
