package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/match"
)

// Wanted selects whole sessions by what they hold. A session must match every
// field that is set, and any one element of each. The zero Wanted selects all.
type Wanted struct {
	Names, JA4s    match.Set
	Apps           Apps
	Texts, Regexes []match.Pattern
	// Excluded are the paths of files of indicators whose sessions are left out.
	Excluded []string
	// Lists are the paths of files of indicators, and Hits that of the report on them.
	Lists []string
	Hits  string

	// listed and tally are made by Load.
	listed *match.Set
	tally  *match.Tally
}

// AddText adds bytes to look for.
func (w *Wanted) AddText(text string) error { return addPattern(&w.Texts, match.TextPattern, text) }

// AddRegex adds a regular expression to look for.
func (w *Wanted) AddRegex(text string) error { return addPattern(&w.Regexes, match.RegexPattern, text) }

func addPattern(list *[]match.Pattern, parse func(string) (match.Pattern, error), text string) error {
	pattern, err := parse(text)
	if err == nil {
		*list = append(*list, pattern)
	}
	return err
}

// IsEmpty reports whether nothing is set.
func (w *Wanted) IsEmpty() bool {
	return w.Names.Len()+w.JA4s.Len()+len(w.Lists)+len(w.Texts)+len(w.Regexes)+len(w.Apps) == 0
}

// condition returns what a session must meet, or nil. Each option has one line.
func (w *Wanted) condition() query.Condition {
	return query.All(
		query.Indicators(unlessEmpty(w.Names)),
		query.Indicators(unlessEmpty(w.JA4s)),
		w.Apps.condition(),
		query.Indicators(w.listed),
		query.Content(w.Texts),
		query.Content(w.Regexes),
	)
}

func unlessEmpty(set match.Set) *match.Set {
	if set.Len() == 0 {
		return nil
	}
	return &set
}

// query returns all that the job selects by.
func (j *Job) query() query.Query {
	w := &j.Limits.Wanted
	return query.Query{Packets: j.Selection, Sessions: w.condition(), WholeSessions: j.Limits.WholeSessions, Tally: w.tally, Tallied: w.listed}
}

// Load reads the Lists. It must be called before the job is run. A list that
// cannot be understood gives a *UsageError.
func (w *Wanted) Load(ctx context.Context) error {
	if len(w.Lists) == 0 {
		return nil
	}
	w.listed = new(match.Set)
	if w.Hits != "" {
		w.tally = w.listed.NewTally()
	}
	for _, path := range w.Lists {
		if err := w.loadList(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func (w *Wanted) loadList(ctx context.Context, path string) (err error) {
	file, name := os.Stdin, "standard input"
	if path != Standard {
		if file, err = os.Open(path); err != nil {
			return fsys.Explain("open", path, err)
		}
		defer file.Close()
		name = path
	}
	before := w.listed.Len()
	skipped, err := w.listed.Read(file)
	if _, isWrong := errors.AsType[*match.LineError](err); isWrong {
		return &UsageError{fmt.Errorf("--match: %s, %w", name, err)}
	} else if err != nil {
		return fsys.Explain("read", name, err)
	}
	if skipped.Heading > 0 {
		notice.Note(ctx, fmt.Sprintf("line %d of %s was taken for a heading", skipped.Heading, name))
	}
	if skipped.Events > 0 {
		notice.Note(ctx, fmt.Sprintf("%s has %s without a session, such as a sensor's statistics", name, units.Counted(uint64(skipped.Events), "event")))
	}
	if w.listed.Len() == before {
		notice.Warn(ctx, name+" holds no indicator, so it selects nothing")
	}
	return nil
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

// checkWanted refuses the uses of names and indicators that make no sense.
func (j *Job) checkWanted() error {
	w := &j.Limits.Wanted
	switch {
	case w.Hits != "" && len(w.Lists) == 0:
		return errors.New("--hits needs --match, whose indicators it reports on")
	case slices.Contains(w.Lists, Standard) && slices.Contains(j.Input.Paths, Standard):
		return errors.New("--match - cannot be used when the capture is on standard input too; name a file for one of them")
	}
	for _, path := range slices.Concat(w.Lists, j.Input.Paths) {
		if w.Hits != "" && w.Hits != Standard && isSameFile(path, w.Hits) {
			return fmt.Errorf("--hits would overwrite the input %s; choose another name", path)
		}
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && fsys.SameFile(first, second)
}
