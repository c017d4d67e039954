package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// Shift returns a capture with all times moved. At its end it warns, under the
// source's name, of packets that could not be moved so far.
func Shift(source pcapio.Source, name string, by time.Duration) pcapio.Source {
	return &shift{cursor: cursor{source: source}, name: name, shifter: pcapio.Shifter{By: by}}
}

type shift struct {
	cursor
	name    string
	shifter pcapio.Shifter
	builder pcapio.Builder
}

func (s *shift) Next(ctx context.Context, batch *pcapio.Batch) error {
	batch.OnRelease = nil
	batch.Release()
	if err := s.nextBatch(ctx); err != nil {
		if !errors.Is(err, pcapio.ErrPaused) {
			s.warn(ctx)
		}
		return err
	}
	defer s.batch.Release()
	s.builder.Begin(batch)
	batch.First = s.batch.First
	batch.Skipped = s.batch.Skipped
	batch.Progress = s.batch.Progress
	batch.Numbers = append(batch.Numbers, s.batch.Numbers...)
	err := pcapio.Guard(func() error {
		for block, packet := range s.batch.Parts() {
			if block != nil {
				s.shifter.AddBlock(&s.builder, *block)
			} else {
				s.shifter.AddPacket(&s.builder, *packet)
			}
		}
		return nil
	})
	if err != nil {
		batch.Release()
	}
	return err
}

func (s *shift) warn(ctx context.Context) {
	if count := s.shifter.Clamped; count > 0 {
		notice.Warn(ctx, fmt.Sprintf("--shift would move %s of %s beyond the times that its format holds, so they got the nearest; check the amount and its sign",
			units.Counted(count, "packet"), s.name))
	}
	if count := s.shifter.Timeless; count > 0 {
		notice.Warn(ctx, fmt.Sprintf("--shift cannot move %s of %s, since a simple packet block has no time", units.Counted(count, "packet"), s.name))
	}
	s.shifter.Clamped, s.shifter.Timeless = 0, 0
}

func (s *shift) Close() error { return s.close() }
