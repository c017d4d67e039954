package capsplit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/units"
)

// labels says where labels come from.
func (d *DatasetOptions) labels() (l dataset.Labels, err error) {
	l = dataset.Labels{Default: d.DefaultLabel, TruthPath: d.Label}
	l.Source, err = dataset.ParseLabelSource(d.Label)
	if err != nil {
		return l, flagged("--label", err)
	}
	if flag := d.truthFlag(); flag != "" && l.Source != dataset.ByTruth {
		return l, fmt.Errorf("%s needs a truth file, as in --label truth.csv", flag)
	}
	return l, nil
}

// truthFlag returns the name of an option that is set and needs a truth file, or "".
func (d *DatasetOptions) truthFlag() string {
	return firstGiven(
		givenFlag{"--label-column", d.LabelColumn != ""}, givenFlag{"--label-zone", d.LabelZone != ""},
		givenFlag{"--label-dates", d.LabelDates != ""}, givenFlag{"--label-pm-before", d.LabelPMBefore > 0})
}

func (d *DatasetOptions) truthOptions() (t dataset.TruthOptions, err error) {
	t = dataset.TruthOptions{Column: d.LabelColumn, PMBefore: int(d.LabelPMBefore)}
	if d.LabelPMBefore > 12 {
		return t, errors.New("--label-pm-before: write an hour from 1 to 12")
	}
	if d.LabelZone != "" {
		t.Zone, err = units.Zone(strings.TrimSpace(d.LabelZone))
		if err != nil {
			return t, flagged("--label-zone", err)
		}
	}
	return t, oneOf("--label-dates", &t.Dates, d.LabelDates, choices[dataset.DateOrder]{{"dmy", dataset.DayFirst}, {"mdy", dataset.MonthFirst}})
}

// readTruth reads the truth file, if there is one, and protects it like any other input.
func (m *datasetRun) readTruth(ctx context.Context) (err error) {
	labels := &m.source.Labels
	if labels.Source != dataset.ByTruth {
		return nil
	}
	labels.Truth, err = dataset.OpenTruth(ctx, labels.TruthPath, m.truth)
	if err != nil {
		return err
	}
	if info, err := os.Stat(labels.TruthPath); err == nil {
		m.output.Inputs.Add(labels.TruthPath, info)
		if found := m.job.Input.Found; found != nil && info.Mode().IsRegular() {
			found(labels.TruthPath)
		}
	}
	return nil
}
