package capsplit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/dataset/truth"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/notice"
)

// A Dataset counts what [Input.Dataset] has written, as dataset.json does.
type Dataset struct {
	Type    string   `json:"dtype"`   // NumPy's name for the values of x.npy
	Shape   []int    `json:"shape"`   // of one row
	Classes []string `json:"classes"` // sorted; a value of y.npy is an index among them

	Rows             int                       `json:"rows"`
	RowsByClass      map[string]int            `json:"rows_by_class"`
	RowsBySplit      map[string]map[string]int `json:"rows_by_split"`      // by class, for "train", "validation" and "test"
	RowsWithoutClass int                       `json:"rows_without_class"` // that have none of the classes of DatasetOptions.Like, and -1 in y.npy
	EmptyRows        int                       `json:"empty_rows"`         // that are all padding
	LeftOut          map[string]uint64         `json:"left_out"`           // sessions without a row, by reason

	// Leaks is nil unless the dataset is split.
	Leaks *Leaks `json:"leaks,omitempty"`
	// Truth is nil unless the labels come from truth files.
	Truth *TruthCounts `json:"truth,omitempty"`
}

// TruthCounts say how truth files have labelled the sessions, before any row was left out for another reason.
type TruthCounts struct {
	ByRow       uint64 `json:"sessions_labelled_by_row"`
	ByDefault   uint64 `json:"sessions_labelled_by_default"`
	Unlabelled  uint64 `json:"sessions_unlabelled"`
	Conflicting uint64 `json:"sessions_conflicting"` // that equal rows label differently

	// Rows counts those of the files, and RowsUnmet those that met no session. Both are
	// nil after a join of datasets that are not the shards of one job.
	Rows      *uint64 `json:"rows,omitempty"`
	RowsUnmet *uint64 `json:"rows_without_session,omitempty"`
}

// Leaks counts the test rows that share something with a training row.
type Leaks struct {
	Twins   int `json:"test_rows_with_twin"`   // all their bytes
	Servers int `json:"test_rows_with_server"` // their server's address
}

func datasetOf(d *dataset.Description) *Dataset {
	var counts *TruthCounts
	if d.Truth != nil {
		counts = (*TruthCounts)(&d.Truth.TruthCounts)
	}
	return &Dataset{d.Type, d.Shape, d.Classes, d.Rows, d.RowsByClass, d.RowsBySplit, d.RowsWithoutClass, d.EmptyRows, d.LeftOut, (*Leaks)(d.Leaks), counts}
}

// Dataset makes one labelled dataset of all inputs in a directory, with a row for
// each session: x.npy, y.npy, lengths.npy, rows.csv and dataset.json.
// If an input cannot be read, nothing is written, since a class could be missing.
func (in Input) Dataset(ctx context.Context, dir string, d DatasetOptions, o Options) (*Summary, error) {
	m, err := in.newDatasetRun(dir, &o, &d)
	if err != nil {
		return nil, err
	}
	ctx = notice.With(ctx, m.run)
	if o.Receipt != "" {
		m.beginReceipt()
		defer m.recorder.Close()
	}
	begin := m.beginCaptures
	if d.Join {
		begin = m.beginJoin
	}
	fill, err := begin(ctx)
	if err != nil {
		return m.refuse(ctx, err)
	}
	m.fail("", errors.Join(m.complete(ctx, fill), m.builder.Close()))
	return m.report(ctx)
}

// A datasetRun is one call of Input.Dataset.
type datasetRun struct {
	*run
	output dataset.Options
	// source is nil in a join.
	source *dataset.Source
	// like is nil without --like.
	like    *dataset.Stored
	truth   truth.Options
	batch   job.Batch
	builder *dataset.Builder
}

func (in Input) newDatasetRun(dir string, o *Options, d *DatasetOptions) (m *datasetRun, err error) {
	m = &datasetRun{output: dataset.Options{Destination: dataset.Destination{Dir: dir, Replace: o.Delete}, Command: d.Command}}
	if d.Like != "" {
		if err := m.takeAfter(d, o); err != nil {
			return nil, err
		}
	}
	op := opJoin
	if d.Join {
		err = d.checkJoin()
	} else {
		op = opDataset
		err = m.chooseRows(d, o)
	}
	if err == nil {
		m.truth, err = d.truthOptions()
	}
	if err == nil {
		m.output.Choice, err = d.choice(o)
	}
	if err == nil && dir == "" {
		err = errors.New("name the dataset's directory with -o")
	}
	if err != nil {
		return nil, &UsageError{err}
	}
	j, err := in.job(op, dir, o)
	if err != nil {
		return nil, err
	}
	m.output.Shard = j.Shard
	if j.Shard.Count > 0 {
		m.output.Dir = dataset.ShardDir(dir, j.Shard.Index)
	}
	m.run = newRun(j, o)
	m.output.Inputs = j.InputFiles()
	return m, m.checkReports()
}

// chooseRows says how captures become rows, and records that.
func (m *datasetRun) chooseRows(d *DatasetOptions, o *Options) (err error) {
	m.source, err = d.source(o)
	if err != nil {
		return m.blameLike(err)
	}
	m.output.Settings = o.settings()
	if like := m.output.Like; like == nil || like.Labels != dataset.LabelsNone {
		m.output.Labelling = d.labelling()
	}
	return m.checkLike(m.source.Content(m.output.Settings))
}

// checkReports keeps a summary or another report from taking the place of the truth file or of the dataset's own files.
func (m *datasetRun) checkReports() error {
	own := dataset.Paths(m.output.Dir)
	taken := own[:]
	if m.like != nil {
		if job.SamePlace(m.like.Dir, m.output.Dir) {
			return usagef("%s is the dataset of --like, so it cannot be replaced; choose another directory with -o", m.output.Dir)
		}
		earlier := dataset.Paths(m.like.Dir)
		taken = append(taken, earlier[:]...)
	}
	if m.source != nil && m.source.Labels.Source == dataset.ByTruth {
		taken = append(taken, m.source.Labels.TruthPaths...)
	}
	for _, path := range m.job.ReportPaths() {
		if path != "" && slices.ContainsFunc(taken, func(other string) bool { return job.SamePlace(path, other) }) {
			return usagef("%s is the truth file or a file of the dataset, so no report can go there; choose another name", path)
		}
	}
	return nil
}

// A filler adds all rows to a dataset, and reports whether none is missing. If one is,
// it has recorded the cause in the run.
type filler func(context.Context) (whole bool)

// beginCaptures finds the inputs and starts a dataset of their sessions.
func (m *datasetRun) beginCaptures(ctx context.Context) (_ filler, err error) {
	if err := m.job.Limits.Wanted.Load(ctx); err != nil {
		return nil, err
	}
	m.batch, err = m.job.Batch(ctx, m.run)
	if err != nil {
		return nil, err
	}
	if m.summary.InputsFailed > 0 {
		return nil, errIncomplete
	}
	if err := m.readTruth(ctx); err != nil {
		return nil, err
	}
	m.noteUnusedOptions()
	m.noteLike()
	m.output.SharesInputs = m.batch.Shared
	m.builder, err = dataset.New(m.output, m.source)
	return func(ctx context.Context) bool {
		for _, capture := range m.batch.Captures {
			if ctx.Err() != nil || !m.add(ctx, capture) {
				return false
			}
		}
		m.fail("", m.job.WriteHits())
		return true
	}, err
}

func (m *datasetRun) noteUnusedOptions() {
	if m.source.Mask != nil && !m.source.Model.ShowsMask() {
		m.Note("--mask changes nothing in these rows, which hold only sizes, directions and times")
	}
	labels := &m.source.Labels
	if labels.Default != "" && m.like == nil && labels.Source <= dataset.ByFile && !slices.Contains(m.job.Input.Paths, job.Standard) {
		m.Note("--default-label is not needed, since every input has a folder or a name")
	}
}

var errIncomplete = errors.New("no dataset was written, since it would lack the rows of an input")

// add reads one capture into the dataset, and reports whether it has all its rows.
func (m *datasetRun) add(ctx context.Context, capture job.Capture) bool {
	rows := m.builder.Begin()
	scan, err := capture.Scan(ctx, m.job.Selection, m.source.Needs(), nil, rows.Sinks()...)
	if scan == nil {
		m.Done(job.Outcome{Input: capture.Name(), Err: err})
		return false
	}
	var files []dataset.File
	for path, folder := range capture.Folders {
		files = append(files, dataset.File{Path: path, Folder: folder})
	}
	m.Done(job.Outcome{Input: capture.Name(), Output: m.output.Dir, Account: scan.Account, Unmasked: scan.Unmasked, Err: err})
	if m.batch.Shared && m.job.Shard.Index > 0 {
		scan.TooSmall = 0 // every shard has measured all sessions, and their counts must add up
	}
	err = rows.Add(capture.Name(), files, scan.Rows, scan.TooSmall)
	m.fail("", err)
	return err == nil
}

// complete fills and finishes the dataset. Only then does a packet count as written, if its session has a row.
func (m *datasetRun) complete(ctx context.Context, fill filler) error {
	whole := fill(ctx)
	m.endProgress()
	s := &m.summary
	s.Unconfirmed = s.Written
	s.Written = 0
	switch {
	case !whole && ctx.Err() != nil:
		return nil
	case !whole:
		return errIncomplete
	case m.builder.Replaces() && errors.Is(errors.Join(m.faults...), ErrDamaged):
		m.Note(m.output.Dir + " is not replaced from a damaged input; use --salvage, or choose another name")
		return nil
	case ctx.Err() != nil: // the signal ended a stream, and what was read is used
		ctx = context.WithoutCancel(ctx)
	}
	result, err := m.builder.Finish(ctx)
	if err != nil {
		return err
	}
	s.Written = result.Packets
	s.Filtered += s.Unconfirmed - result.Packets
	s.Unconfirmed = 0
	s.Files = uint64(len(result.Files))
	s.Dataset = datasetOf(&result.Description)
	for _, path := range result.Files {
		if wrote := m.job.Output.Wrote; wrote != nil {
			wrote(path)
		}
	}
	if result.Rows == 0 && len(s.Warnings) == 0 {
		m.Warning(fmt.Sprintf("the dataset in %s has no rows", m.output.Dir))
	}
	for _, line := range result.Lines() {
		m.logResult("%s", line)
	}
	return nil
}
