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
