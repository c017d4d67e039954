package open

import (
	"context"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A nanosecondCheck looks for nanoseconds under a microsecond header in an archive or a
// store. An archive gives back the bytes that it was given, so they are corrected
// only if it is salvaged.
type nanosecondCheck struct {
	pcapio.Source
	name     string
	observed *observations
	salvage  bool

	mender  pcapio.TimeUnitFixer
	checked bool
}

func (s *nanosecondCheck) Next(ctx context.Context, batch *pcapio.Batch) error {
	err := s.Source.Next(ctx, batch)
	switch {
	case err != nil:
	case s.salvage:
		if s.mender.Fix(batch) && !s.checked {
			s.checked = true
			s.observed.inherit(archive.FromEdits)
			notice.Note(ctx, s.name+" "+pcapio.ReadAsNanoseconds)
		}
	case !s.checked && len(batch.Packets) > 0:
		s.checked = true
		if pcapio.CountNanoseconds(batch.Packets) {
			notice.Warn(ctx, s.name+" holds nanoseconds under a microsecond header, so its times are up to 17 minutes late; use --salvage to read them as nanoseconds")
		}
	}
	return err
}
