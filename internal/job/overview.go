package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/report"
)

// Overview describes the subject, from its index if it has one. An input that is
// cut off or damaged gives both an overview of what comes before and an error.
func (s Subject) Overview(ctx context.Context) (*report.Overview, error) {
	source, err := s.runner.open(ctx, s.task, nil)
	if err != nil {
		return nil, err
	}
	o := &report.Overview{Name: s.Name(), Size: s.task.size()}
	if capture, single := source.Source.(*archive.Capture); single {
		o.Archive, o.Compression = capture.Archive, capture.Compression
	}
	s.withIndex(ctx, func(ix *archive.Index) {
		var err error
		if o.Summary, err = ix.Summary(); err == nil {
			all, _ := ix.Sessions(&filter.Selection{})
			err = o.Count(all)
		}
		s.doWithout(err)
		o.Indexed = err == nil
	})
	if o.Indexed {
		return o, source.Close()
	}
	var collector index.Collector
	o.Summary = new(index.Summary)
	complete, err := s.scan(ctx, source, nil, o.Summary, &collector)
	if !complete {
		return nil, err
	}
	return o, errors.Join(err, o.Count(collected(&collector, nil)))
}
