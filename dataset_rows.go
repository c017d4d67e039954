package capsplit

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// chooseSessions sets the options that say what a row describes.
func (d *DatasetOptions) chooseSessions(o *Options) error {
	if d.NoReuse && o.Reuse {
		return errors.New("set only one of Reuse and NoReuse")
	}
	o.Reuse = !d.NoReuse
	if _, err := units.Choose(cmp.Or(o.Group, "session"), "session", "flow"); err != nil {
		return fmt.Errorf("-s: %w; for rows of other buckets, split with -y npy", err)
	}
	o.Group = cmp.Or(o.Group, "session")
	return nil
}

// source says how captures become rows. It clears the options of o that shape a row,
// since they would otherwise cut the sessions short.
func (d *DatasetOptions) source(o *Options) (s *dataset.Source, err error) {
	s = &dataset.Source{Merged: o.Merge}
	s.Model, err = dataset.NewModel(d.Model, dataset.RowOptions{
		Features: d.Features, FirstPackets: o.FirstPackets, FirstBytes: o.FirstBytes, SnapLength: o.SnapLength, Layer: o.Layer,
		Offset: d.Offset, HeaderBytes: d.HeaderBytes, WithPayload: d.WithPayload, ZeroAddresses: d.ZeroAddresses, Shape: d.Shape,
	})
	o.FirstPackets, o.FirstBytes, o.SnapLength, o.Layer = 0, 0, 0, ""
	if err != nil {
		return nil, err
	}
	var limits job.Limits
	if err := addMask(&limits, o.Mask); err != nil {
		return nil, flagged("--mask", err)
	}
	s.Mask = maskNames(limits.Mask)
	if err := cmp.Or(s.Model.SetMask(limits.Mask), d.chooseSessions(o)); err != nil {
		return nil, err
	}
	s.Columns, err = dataset.NewColumns(o.Columns)
	if err != nil {
		return nil, flagged("--columns", err)
	}
	o.flowMeter = s.Model.NeedsFlowMeter()
	if o.flowMeter {
		o.Active = cmp.Or(o.Active, cic.FlowTimeout) // here, so that dataset.json records it
	} else if s.Columns.Needs()&report.NeedsFeatures != 0 {
		return nil, errors.New("--columns: CICFlowMeter's columns describe its own flows, so they need --model cic")
	}
	s.Labels, err = d.labels()
	return s, err
}

// maskNames spells a mask in one way, however it was given.
func maskNames(mask dissect.Fields) (names []string) {
	for _, name := range dissect.FieldNames() {
		if field, _ := dissect.ParseField(name); field != dissect.MaskAll && mask&field != 0 {
			names = append(names, name)
		}
	}
	return names
}
