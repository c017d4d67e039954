package capsplit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// beginReceipt connects a recorder to the job, so that it hears of every file that is read or written.
func (r *run) beginReceipt() {
	recorder, o := report.NewReceiptRecorder(), r.options
	r.recorder, r.job.Input.Found, r.job.Input.Tee, r.job.Output.Wrote = recorder, recorder.InputFile, recorder.InputStream, recorder.OutputFile
	for _, list := range o.Match {
		recorder.InputFile(list)
	}
	if r.job.UsesStandardOutput() && o.Receipt != job.Standard {
		o.Stdout = hashingWriter{o.stdout(), recorder.OutputStream(job.Standard)}
	}
	if redactor := r.job.Limits.Redactor; redactor != nil {
		recorder.RedactInput, recorder.RedactOutput = redactor.Redact, r.redactOutput
	}
}

// A hashingWriter hashes the bytes that another writer has accepted.
type hashingWriter struct{ to, digest io.Writer }

func (t hashingWriter) Write(data []byte) (int, error) {
	n, err := t.to.Write(data)
	_, _ = t.digest.Write(data[:n]) // it cannot fail
	return n, err
}

// recordNamedOutputs adds the files that the user named. An archive or a bundle
// that was not finished has no file, or still an earlier run's.
func (r *run) recordNamedOutputs() {
	j, o := r.job, r.options
	paths := []string{o.Summary, o.Hits}
	if r.summary.Inputs > 0 {
		paths = append(paths, j.Numbered(o.Manifest))
	}
	if r.summary.Inputs > 0 && (r.summary.Files > 0 || len(r.faults) == 0 && r.interruption == nil && !o.SkipSingle) {
		paths = append(paths, j.Numbered(j.Output.Path))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path != job.Standard && err == nil && info.Mode().IsRegular() {
			r.recorder.OutputFile(path)
		}
	}
}

// warnOfChangedInputs waits until the inputs are hashed.
func (r *run) warnOfChangedInputs() {
	for _, path := range r.recorder.Changed() {
		r.Warning(path + " changed during the run, so its hash in the receipt may not be of what was read; use a copy that nothing changes")
	}
}

func (r *run) writeReceipt(summary *Summary) error {
	r.recordNamedOutputs()
	path := r.options.Receipt
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	head := report.ReceiptHead{Version: report.Version(), Command: r.redactCommand(os.Args), Started: r.start.UTC(), Finished: time.Now().UTC(), Path: r.job.Limits.Redactor.Redact(path), Summary: encoded}
	return r.writeReport(path, func(out io.Writer) error { return r.recorder.Write(out, head) })
}

// namedWriter is a writer whose errors name it and the remedy.
type namedWriter struct {
	to   io.Writer
	name string
}

func (e namedWriter) Write(data []byte) (int, error) {
	n, err := e.to.Write(data)
	return n, fsys.Explain("write", e.name, err)
}

// howMissing says that an output is absent. One with a redacted path is known only by its content.
func howMissing(path string) string {
	if dissect.HasTag(path) {
		return "is missing or has changed"
	}
	return "is missing"
}

// verifyReceipt checks the files that a receipt names. An extract often travels
// without its inputs, so a missing input is only a warning.
func (r *run) verifyReceipt(ctx context.Context, path string) error {
	var matched, faulty uint64
	status, err := report.CheckReceipt(ctx, path, func(result report.CheckResult) {
		if result.Absent && !result.Input {
			result.Err = &report.MismatchError{Path: result.Path, How: howMissing(result.Path)}
		}
		_, mismatch := errors.AsType[*report.MismatchError](result.Err)
		switch {
		case mismatch:
			faulty++
			r.fail(path, job.MarkError(fmt.Errorf("%s: %w", path, result.Err), ErrDamaged))
		case result.Err != nil:
			faulty++
			r.fail(path, result.Err)
		case result.Absent:
			r.Warning(fmt.Sprintf("%s: the input %s is not here, so it was not checked", path, result.Path))
		case result.Stream:
			r.logResult("%s: %s was a stream, so compare any copy of it yourself: its SHA-256 was %s", path, result.Path, result.SHA256)
		default:
			matched++
		}
	})
	if _, malformed := errors.AsType[*report.ReceiptFormatError](err); malformed {
		return job.MarkError(err, ErrDamaged)
	}
	switch {
	case err != nil:
		return err
	case status != int(job.ExitDone):
		r.Note(fmt.Sprintf("%s records a run that ended with status %d; its summary says why", path, status))
	}
	if matched+faulty == 0 {
		return fmt.Errorf("%s names no file that is here to be checked", path)
	}
	r.logResult("%s: %s of %s as recorded", path, units.FormatCount(matched), units.Counted(matched+faulty, "file"))
	return nil
}
