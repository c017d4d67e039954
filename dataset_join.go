package capsplit

import (
	"context"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
)

// beginJoin finds the datasets to join and starts a dataset of their rows.
func (m *datasetRun) beginJoin(context.Context) (filler, error) {
	if len(m.job.Input.Items) > 0 {
		return nil, usagef("--join takes the paths of directories")
	}
	datasets, err := findDatasets(m.job.Input.Paths)
	if err != nil {
		return nil, err
	}
	for _, stored := range datasets {
		if job.SamePlace(stored.Dir, m.output.Dir) { // it is replaced, which -d allows
			continue
		}
		for _, path := range dataset.Paths(stored.Dir) {
			m.output.Inputs.AddPath(path)
		}
	}
	if err := m.job.ProtectFiles(); err != nil {
		return nil, err
	}
	if err := m.checkParts(datasets); err != nil {
		return nil, err
	}
	m.builder, err = dataset.NewJoin(m.output, datasets)
	return func(ctx context.Context) bool {
		for name, parts := range dataset.Interleaved(datasets) {
			outcome := job.Outcome{Input: name}
			outcome.Account.Read, outcome.Err = m.builder.Join(ctx, parts)
			if outcome.Err == nil {
				outcome.Output = m.output.Dir
				outcome.Account.Written = outcome.Account.Read
			}
			m.Done(outcome)
			if outcome.Err != nil {
				return false
			}
		}
		return true
	}, err
}

// checkParts refuses parts that are not like the dataset of --like, and warns of those that cannot be compared.
func (m *datasetRun) checkParts(datasets []dataset.Stored) error {
	if m.like != nil {
		datasets = append([]dataset.Stored{*m.like}, datasets...)
	}
	for _, stored := range datasets {
		if stored.Settings == nil && len(datasets) > 1 {
			m.Warning(stored.Dir + " does not record how its sessions were cut, so options such as --idle could not be compared")
		}
	}
	_, err := dataset.CommonContent(datasets)
	return err
}
