package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/match"
)

// Load reads the lists of indicators. It must be called before the job is run. A list that
// cannot be understood gives a *UsageError.
func (w *Wanted) Load(ctx context.Context) error {
	w.listed, w.excluded = new(match.Set), new(match.Set)
	if w.Hits != "" {
		w.tally = w.listed.NewTally()
	}
	for _, path := range w.Lists {
		if err := loadList(ctx, w.listed, "--match", path); err != nil {
			return err
		}
	}
	for _, path := range w.Excluded {
		if err := loadList(ctx, w.excluded, "--exclude", path); err != nil {
			return err
		}
	}
	return nil
}

func loadList(ctx context.Context, set *match.Set, option, path string) (err error) {
	file, name := os.Stdin, listName(path)
	if path != Standard {
		if file, err = os.Open(path); err != nil {
			return fsys.Explain("open", path, err)
		}
		defer file.Close()
	}
	before := set.Len()
	skipped, err := set.Read(file)
	if _, isWrong := errors.AsType[*match.LineError](err); isWrong {
		return &UsageError{fmt.Errorf("%s: %s, %w", option, name, err)}
	} else if err != nil {
		return fsys.Explain("read", name, err)
	}
	if skipped.Heading > 0 {
		notice.Note(ctx, fmt.Sprintf("line %d of %s was taken for a heading", skipped.Heading, name))
	}
	if skipped.Events > 0 {
		notice.Note(ctx, fmt.Sprintf("%s has %s without a session, such as a sensor's statistics", name, units.Counted(uint64(skipped.Events), "event")))
	}
	if skipped.Unmatchable > 0 {
		notice.Note(ctx, fmt.Sprintf("%s has %s that no packet can match, such as hashes of files", name, units.Counted(uint64(skipped.Unmatchable), "indicator")))
	}
	if set.Len() == before {
		notice.Warn(ctx, name+" holds no indicator, so it selects nothing")
	}
	return nil
}

func listName(path string) string {
	if path == Standard {
		return "standard input"
	}
	return path
}

// NoteMissedEvents explains why --match has selected nothing, if an event's ends occur at another time.
func (w *Wanted) NoteMissedEvents(ctx context.Context) {
	miss := w.listed.NearestMiss()
	if miss == nil {
		return
	}
	format := func(t pcapio.Time) string { return time.Unix(t.Seconds, 0).UTC().Format(time.RFC3339) }
	notice.Note(ctx, fmt.Sprintf("the ends of the event in %s, line %d, occur only at another time: it has %s, and the nearest connection begins at %s; "+
		"check the sensor's clock and zone, or correct the capture's with --shift",
		listName(w.Lists[miss.Place.List-1]), miss.Place.Line, format(miss.Logged), format(miss.Captured)))
}

// WriteHits writes the report on the indicators that have hit, if one was asked for.
func (j *Job) WriteHits() error {
	w := &j.Limits.Wanted
	if w.tally == nil {
		return nil
	}
	hits := w.tally.Hits()
	if j.Limits.Key != nil { // the report is shared with the extract, so it must not have real addresses
		for i := range hits {
			hits[i].Indicator = hits[i].Place.String()
		}
	}
	csv := report.AppendHits(nil, hits)
	if w.Hits == Standard {
		_, err := j.Output.stdout().Write(csv)
		return fsys.Explain("write", "standard output", err)
	}
	return j.WriteReport(w.Hits, func(out io.Writer) error {
		_, err := out.Write(csv)
		return err
	})
}
