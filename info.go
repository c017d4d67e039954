package capsplit

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
)

// Info writes an overview of each input to Options.Stdout: its format, time span,
// counts, and top apps, services, talkers and names. Options.Format is "text" (the default),
// or "json", which has the whole rankings.
func (in Input) Info(ctx context.Context, o Options) error {
	asJSON := false
	if err := oneOf("--format", &asJSON, o.Format, choices[bool]{{"text", false}, {"table", false}, {"json", true}}); err != nil {
		return &UsageError{err}
	}
	j, err := in.job(opInfo, "", &o)
	if err != nil {
		return err
	}
	r := newRun(j, &o)
	r.readerMayLeave = true
	shown := false
	_, err = r.eachCapture(ctx, func(ctx context.Context, capture job.Capture) error {
		var scratch *fsys.ScratchSpace
		if asJSON {
			scratch = new(fsys.ScratchSpace)
			defer scratch.Close()
		}
		overview, err := describe(ctx, capture, j, scratch)
		r.endProgress()
		if overview == nil {
			return err
		}
		writeErr := writeOverview(o.stdout(), overview, asJSON, shown)
		shown = true
		return errors.Join(err, fsys.Explain("write", "standard output", writeErr))
	})
	return err
}

// A description is the overview of a capture or of a store.
type description interface {
	WriteText(w io.Writer, styled bool) error
	WriteJSON(w io.Writer) error
}

func describe(ctx context.Context, capture job.Capture, j *job.Job, scratch *fsys.ScratchSpace) (description, error) {
	if overview, err := capture.DescribeStore(ctx, j.Selection); overview != nil {
		return overview, err
	}
	overview, err := capture.Describe(ctx, j.Selection, scratch)
	if overview == nil {
		return nil, err
	}
	return overview, err
}

func writeOverview(w io.Writer, overview description, asJSON, followsAnother bool) error {
	if asJSON {
		return overview.WriteJSON(w)
	}
	if followsAnother {
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
	}
	return overview.WriteText(w, takesStyles(w))
}

// takesStyles reports whether w is a terminal that shows bold and dim text.
func takesStyles(w io.Writer) bool {
	file, isFile := w.(*os.File)
	// Windows' older console shows escape codes as text.
	return isFile && job.IsTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" &&
		(runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}
