package capsplit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/dataset/truth"
	"github.com/capsplit/capsplit/internal/units"
)

// labels says where labels come from.
func (d *DatasetOptions) labels() (l dataset.Labels, err error) {
	l = dataset.Labels{Default: d.DefaultLabel}
	sources := d.Labels
	if d.Label != "" {
		sources = append([]string{d.Label}, sources...)
	}
	for _, source := range sources {
		l.Source, err = dataset.ParseLabelSource(source)
		switch {
		case err != nil:
			return l, flagged("--label", err)
		case l.Source == dataset.ByTruth:
			l.TruthPaths = append(l.TruthPaths, source)
		case len(sources) > 1:
			return l, fmt.Errorf("--label %s cannot be used with another --label; only truth files can be combined", source)
		}
	}
	if flag := d.truthFlag(); flag != "" && l.Source != dataset.ByTruth {
		return l, fmt.Errorf("%s needs a truth file, as in --label truth.csv", flag)
	}
	return l, nil
}

// truthFlag returns the name of an option that is set and needs a truth file, or "".
func (d *DatasetOptions) truthFlag() string {
	return firstGiven(givenFlag{"--label-map", len(d.LabelMap) > 0},
		givenFlag{"--label-column", d.LabelColumn != ""}, givenFlag{"--label-zone", d.LabelZone != ""},
		givenFlag{"--label-dates", d.LabelDates != ""}, givenFlag{"--label-pm-before", d.LabelPMBefore > 0})
}

func (d *DatasetOptions) truthOptions() (t truth.Options, err error) {
	t = truth.Options{PMBefore: int(d.LabelPMBefore)}
	if d.LabelColumn != "" {
		if err := t.MapColumn("label=" + d.LabelColumn); err != nil {
			return t, fmt.Errorf("--label-column: %q is no heading, since it has no letter or digit", d.LabelColumn)
		}
	}
	for _, column := range d.LabelMap {
		if err := t.MapColumn(column); err != nil {
			return t, flagged("--label-map", err)
		}
	}
	if d.LabelPMBefore > 12 {
		return t, errors.New("--label-pm-before: write an hour from 1 to 12")
	}
	if d.LabelZone != "" {
		t.Zone, err = units.Zone(strings.TrimSpace(d.LabelZone))
		if err != nil {
			return t, flagged("--label-zone", err)
		}
	}
	return t, oneOf("--label-dates", &t.Dates, d.LabelDates, choices[truth.DateOrder]{{"dmy", truth.DayFirst}, {"mdy", truth.MonthFirst}})
}

// readTruth reads the truth files, if there are any, and protects them like any other input.
func (m *datasetRun) readTruth(ctx context.Context) (err error) {
	labels := &m.source.Labels
	if labels.Source != dataset.ByTruth {
		return nil
	}
	labels.Truth, err = truth.Open(ctx, labels.TruthPaths, m.truth)
	if err != nil {
		return err
	}
	for _, path := range labels.TruthPaths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		m.output.Inputs.Add(path, info)
		if found := m.job.Input.Found; found != nil && info.Mode().IsRegular() {
			found(path)
		}
	}
	return nil
}
