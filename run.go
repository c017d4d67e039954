package capsplit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files"
)

// A run is one call of a method. It is the job's observer: it passes on what
// happens to the caller's logger, and adds it up for the Summary and the error.
type run struct {
	job     *job.Job
	options *Options
	start   time.Time
	// readerMayLeave is set if data goes to standard output, where a closed pipe is no failure.
	readerMayLeave bool
	// recorder is nil unless there is to be a receipt.
	recorder *report.ReceiptRecorder

	mu      sync.Mutex
	began   bool
	summary Summary
	faults  []error
	result  files.Result
	// interruption is the error of a context that ended: the run's, or that of a caller's reader.
	interruption error

	bytes, totalBytes int64
	packets           uint64
}

func newRun(j *job.Job, o *Options) *run {
	return &run{job: j, options: o, start: time.Now(), summary: newSummary(), readerMayLeave: j.UsesStandardOutput()}
}

// write runs a job that has an output.
func (r *run) write(ctx context.Context) (*Summary, error) {
	if err := r.job.Limits.Wanted.Load(notice.With(ctx, r)); err != nil {
		return r.refuse(ctx, err)
	}
	if r.options.Receipt != "" {
		r.beginReceipt()
		defer r.recorder.Close()
	}
	stdout, err := r.openStdout()
	if err != nil {
		return nil, err
	}
	// The hits of a run that came to nothing must not replace those of an earlier one.
	err = r.job.Run(ctx, r)
	if r.began && (r.summary.Written > 0 && r.summary.Unconfirmed == 0 || len(r.faults) == 0 && ctx.Err() == nil) {
		err = errors.Join(err, r.job.WriteHits())
	}
	if stdoutErr := stdout.close(); stdoutErr != nil {
		r.replaceClosedPipe(stdoutErr)
	}
	if err != nil && !r.began {
		return r.refuse(ctx, err) // the summary's own file may be what was refused
	}
	r.fail("", err)
	r.endProgress()
	r.noteFindings(ctx)
	return r.report(ctx)
}

// report finishes a run, and writes its summary and its receipt.
func (r *run) report(ctx context.Context) (*Summary, error) {
	if r.recorder != nil {
		r.warnOfChangedInputs()
	}
	summary, err := r.finish(ctx)
	faults := len(r.faults)
	if path := r.options.Summary; path != "" {
		r.fail("", r.writeSummary(path, summary))
	}
	if r.recorder != nil {
		r.fail("", r.writeReceipt(summary))
	}
	if len(r.faults) > faults {
		return r.finish(ctx)
	}
	return summary, err
}

// eachCapture visits the inputs, merged or one by one. One that fails does not stop the others.
func (r *run) eachCapture(ctx context.Context, visit func(context.Context, job.Capture) error) (*Summary, error) {
	return r.oneCapture(ctx, "", visit)
}

// oneCapture is eachCapture, but fails with the message in refusal if that is set and there are several captures.
func (r *run) oneCapture(ctx context.Context, refusal string, visit func(context.Context, job.Capture) error) (*Summary, error) {
	ctx = notice.With(ctx, r)
	captures, err := r.captures(ctx)
	if len(captures) > 1 && refusal != "" {
		err = &UsageError{errors.New(refusal)}
	}
	if err != nil {
		return r.refuse(ctx, err)
	}
	for _, capture := range captures {
		if ctx.Err() != nil || r.readerLeft() {
			break
		}
		err := visit(ctx, capture)
		r.endProgress()
		r.fail(capture.Name(), err)
	}
	r.fail("", r.job.WriteHits())
	return r.finish(ctx)
}

// captures reads the lists of indicators, and finds the inputs.
func (r *run) captures(ctx context.Context) ([]job.Capture, error) {
	if err := r.job.Limits.Wanted.Load(ctx); err != nil {
		return nil, err
	}
	return r.job.Captures(ctx, r)
}

// refuse ends a run that could not begin. It has no summary, unless the cause is only a warning.
func (r *run) refuse(ctx context.Context, cause error) (*Summary, error) {
	r.fail("", cause)
	summary, err := r.finish(ctx)
	if err != nil {
		return nil, err
	}
	return summary, nil
}

// finish completes the summary, and returns it with all that went wrong.
func (r *run) finish(ctx context.Context) (*Summary, error) {
	faults := r.faults
	if err := cmp.Or(ctx.Err(), r.interruption); err != nil {
		faults = append(faults, err)
	}
	if len(faults) == 0 {
		r.job.Limits.Wanted.NoteMissedEvents(notice.With(ctx, r))
	}
	if r.options.Strict && len(r.summary.Warnings) > 0 {
		faults = append(faults, ErrWarned)
	}
	summary := r.summary
	summary.Warnings, summary.Errors = r.redactAll(summary.Warnings), r.redactAll(summary.Errors)
	summary.Seconds, summary.ExitStatus = time.Since(r.start).Seconds(), int(job.ExitStatusOf(ctx, faults))
	return &summary, errors.Join(faults...)
}

// fail records each fault in err. Those of a named input are logged at once.
func (r *run) fail(input string, err error) {
	for _, fault := range job.Faults(err) {
		_, cut := errors.AsType[*pcapio.CutError](fault)
		_, damage := errors.AsType[*pcapio.DamageError](fault)
		_, mistake := errors.AsType[*job.UsageError](fault)
		switch {
		case mistake:
			fault = &UsageError{fault}
		case errors.Is(fault, context.Canceled), errors.Is(fault, context.DeadlineExceeded):
			r.interrupt(fault)
			continue
		case r.readerMayLeave && fsys.ClosedPipe(fault):
			fault = job.MarkError(fault, job.ErrReaderLeft)
		case cut:
			r.Warning(fault.Error() + "; every whole packet before it was used")
			continue
		case damage:
			fault = job.MarkError(fault, ErrDamaged)
		}
		if input != "" {
			fault = &InputError{input, fault}
		}
		r.record(fault, input != "")
	}
}

func (r *run) interrupt(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interruption = cause
}

func (r *run) record(fault error, log bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = append(r.faults, fault)
	if job.IsSilent(fault) {
		return
	}
	r.summary.Errors = append(r.summary.Errors, fault.Error())
	if log {
		r.log(slog.LevelError, fault.Error())
	}
}

func (r *run) readerLeft() bool {
	return slices.ContainsFunc(r.faults, isReaderLeft)
}

func isReaderLeft(fault error) bool {
	return errors.Is(fault, job.ErrReaderLeft)
}

func (r *run) log(level slog.Level, message string) {
	if logger := r.options.Logger; logger != nil {
		logger.Log(context.Background(), level, message)
	} else if level == slog.LevelWarn {
		slog.Warn("capsplit: " + message)
	}
}

// logResult logs a result.
func (r *run) logResult(format string, args ...any) {
	r.log(slog.LevelInfo, fmt.Sprintf(format, args...))
}

func (r *run) Note(message string) { r.log(notice.LevelNote, message) }

func (r *run) Warning(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Warnings = append(r.summary.Warnings, message)
	r.log(slog.LevelWarn, message)
}

func (r *run) Skipped(why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.InputsSkipped++
	r.log(slog.LevelDebug, "skipped: "+why)
}

func (r *run) Done(outcome job.Outcome) {
	r.fail(outcome.Input, outcome.Err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if outcome.Output == "" {
		r.summary.InputsFailed++
		return
	}
	r.summary.add(&outcome)
	r.result = r.result.Plus(outcome.Result)
	if logger := r.options.Logger; logger != nil && logger.Enabled(context.Background(), slog.LevelDebug) {
		alone := newSummary()
		alone.add(&outcome)
		r.log(slog.LevelDebug, outcome.Input+": "+alone.String())
	}
}

func (r *run) Retract(packets, files uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.summary
	packets = min(packets, s.Written)
	s.Written, s.Unconfirmed, s.Files = s.Written-packets, s.Unconfirmed+packets, s.Files-min(files, s.Files)
}

func (r *run) Begin(totalBytes int64) {
	if r.recorder != nil {
		r.recorder.HashInputs()
	}
	r.mu.Lock()
	r.began, r.bytes, r.totalBytes, r.packets = true, 0, totalBytes, 0
	r.mu.Unlock()
	r.Advance(0, 0)
}

func (r *run) Advance(bytes int64, packets uint64) {
	if r.options.Progress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes, r.packets = r.bytes+bytes, r.packets+packets
	r.options.Progress(r.bytes, r.totalBytes, r.packets)
}

// endProgress says that reading is over, so that a progress bar makes way for output.
func (r *run) endProgress() {
	r.mu.Lock()
	r.totalBytes = r.bytes
	r.mu.Unlock()
	r.Advance(0, 0)
}
