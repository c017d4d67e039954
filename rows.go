package capsplit

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"golang.org/x/term"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
)

// A listing is a run that yields rows.
type listing struct {
	*run
	needs report.Needs
	order report.Order
	limit uint64
}

// withRows calls use with the rows of the inputs, sorted and limited, unless none could
// be read. It first calls needs, to learn what the caller wants in rows of some shape.
func (in Input) withRows(ctx context.Context, op operation, o *Options, needs func(report.Shape) (report.Needs, error), use func(report.Rows) error) error {
	j, err := in.job(op, "", o)
	if err != nil {
		return err
	}
	l := listing{run: newRun(j, o), limit: math.MaxUint64}
	l.readerMayLeave = true
	if o.Limit != nil {
		l.limit = uint64(*o.Limit)
	}
	if o.Sort != "" {
		if l.order, err = report.ParseOrder(o.Sort); err != nil {
			return usagef("--sort: %w", err)
		}
		if err := j.CheckNeeds("--sort", l.order.Needs()); err != nil {
			return &UsageError{err}
		}
	}
	shape := j.ListShape()
	shape.Width, shape.SortedBy = terminalWidth(o.stdout()), l.order.Column()
	if _, err := needs(shape); err != nil { // wrong usage is reported before any input is looked at
		return err
	}
	ctx = notice.With(ctx, l.run)
	captures, err := l.captures(ctx)
	if err == nil {
		shape.Inputs = len(captures) > 1
		shape.Unnumbered = slices.ContainsFunc(captures, job.Capture.IsUnnumbered)
		l.needs, err = needs(shape)
		l.needs |= l.order.Needs()
	}
	switch {
	case err != nil:
		l.fail("", err)
	case len(captures) == 1:
		l.fail(captures[0].Name(), captures[0].List(ctx, j.Selection, l.needs, func(rows report.Rows) error {
			l.endProgress()
			return l.deliver(ctx, rows, false, use)
		}))
		l.endProgress()
	default:
		l.fail("", l.deliver(ctx, l.rowsOfEach(ctx, captures), true, use))
	}
	if err == nil {
		l.fail("", j.WriteHits())
	}
	_, err = l.finish(ctx)
	return err
}

// terminalWidth returns the columns of the terminal that a writer is, or 0 if it is none.
// As in other programs, COLUMNS overrides the terminal's own word.
func terminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || !job.IsTerminal(file) {
		return 0
	}
	if width, err := strconv.ParseUint(os.Getenv("COLUMNS"), 10, 16); err == nil && width > 0 {
		return int(width)
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return max(width, 0)
}

// rowsOfEach yields the rows of one capture after another. One that fails does not stop the others.
func (l *listing) rowsOfEach(ctx context.Context, captures []job.Capture) report.Rows {
	return func(yield func(report.Row, error) bool) {
		more := true
		for i := 0; i < len(captures) && more && ctx.Err() == nil; i++ {
			l.fail(captures[i].Name(), captures[i].List(ctx, l.job.Selection, l.needs, func(rows report.Rows) error {
				l.endProgress()
				for row, err := range rows {
					more = err != nil || yield(row, nil)
					if err != nil || !more {
						return err
					}
				}
				return nil
			}))
			l.endProgress()
		}
	}
}

// deliver gives use the rows, sorted and limited. Once says that they can be iterated only once.
func (l *listing) deliver(ctx context.Context, rows report.Rows, once bool, use func(report.Rows) error) error {
	if ctx.Err() != nil { // the signal ended a stream, and what was read is listed
		ctx = context.WithoutCancel(ctx)
	}
	count := 0
	err := use(func(yield func(report.Row, error) bool) {
		for row, err := range l.order.First(l.limit, rows, once) {
			count++
			if ctx.Err() != nil || !yield(row, err) {
				return
			}
		}
	})
	if count == 0 && l.limit > 0 {
		l.hintAtEmptyResult(ctx)
	}
	return err
}
