package query

import (
	"context"
	"errors"
	"io"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// read runs steps over the packets of some of the join's sessions. A merge unpacks the start
// of each input twice, so inputs that only follow each other are read without one.
func (j *join) read(ctx context.Context, o open.Options, steps []split.Step) error {
	if j.source.store() != nil || j.hasPart(func(part joinedPart) bool { return part.hasFragments }) {
		return j.source.readQuietly(ctx, j.source.Inputs, o, steps)
	}
	inputs := &sequence{options: o}
	for _, stretch := range j.stretches {
		if len(stretch) > 1 {
			return j.source.readQuietly(ctx, j.source.Inputs, o, steps)
		}
		if stretch[0].hasSelected {
			inputs.rest = append(inputs.rest, stretch[0].Input)
		}
	}
	_, err := split.Run(notice.With(ctx, nil), inputs, split.Options{Selection: o.Selection, Serial: true, Steps: steps})
	if err = errors.Join(err, inputs.Close()); err != nil {
		return errors.Join(errNeedsPackets, err)
	}
	return nil
}

// A sequence is the source that reads one input after another. Each numbers its own packets and interfaces.
// It closes an input at its end, so it needs a serial run, which has released every batch by then.
type sequence struct {
	options open.Options
	current *open.Capture
	rest    []*open.Input
}

func (s *sequence) Next(ctx context.Context, batch *pcapio.Batch) (err error) {
	for {
		if s.current != nil {
			if err := s.current.Next(ctx, batch); !errors.Is(err, io.EOF) {
				return err
			}
		}
		if err := s.Close(); err != nil {
			return err
		}
		if len(s.rest) == 0 {
			return io.EOF
		}
		if s.current, err = open.Read(ctx, s.rest[:1], s.options); err != nil {
			return err
		}
		s.rest = s.rest[1:]
	}
}

func (s *sequence) Close() (err error) {
	if s.current != nil {
		err = s.current.Close()
		s.current = nil
	}
	return err
}
