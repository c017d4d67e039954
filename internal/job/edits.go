package job

import (
	"context"
	"math"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/step"
)

// edits are the steps that change a pass's packets. Each is nil if it is not asked for.
type edits struct {
	pseudonyms *step.Pseudonymize
	cutAndMask *step.Edit
}

// addEdits adds the step that cuts and masks the packets that are written, if there is one.
func (p *pass) addEdits(o *pipeline.Options) {
	l := &p.Limits
	edit := &step.Edit{SnapLength: int(min(l.SnapLength, math.MaxInt32)), Mask: l.Mask, HeadersOnly: l.HeadersOnly, Tunnel: p.Buckets.Tunnel}
	switch t := p.Output.Format.Type; {
	case p.Output.Kind == ToArrays: // which cut each packet at their layer
		edit.SnapLength = 0
	case t == files.Stream: // which writes no header, but needs them to place the bytes
		edit.Mask &= dissect.MaskName
	}
	if edit.SnapLength > 0 || edit.Mask != 0 || edit.HeadersOnly {
		p.edits.cutAndMask, o.Edited, o.Steps = edit, true, append(o.Steps, pipeline.Independent{Step: edit})
	}
}

// warnOfUnmasked returns how many packets may still show what the edits were to hide.
func (p *pass) warnOfUnmasked(ctx context.Context) uint64 {
	var unmasked *step.Unmasked
	var option string
	switch e := p.edits; {
	case e.cutAndMask != nil && e.cutAndMask.Mask != 0:
		unmasked, option = &e.cutAndMask.Unmasked, "--mask"
	case e.pseudonyms != nil:
		unmasked, option = &e.pseudonyms.Unmasked, "--pseudonymize"
	default:
		return 0
	}
	if warning := unmasked.Warning(option); warning != "" {
		notice.Warn(ctx, p.task.name()+": "+warning)
	}
	return unmasked.Packets()
}
