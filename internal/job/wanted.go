package job

import (
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/split/match"
)

// Wanted selects whole sessions by what they hold. A session must match every
// field that is set, and any one element of each. The zero Wanted selects all.
type Wanted struct {
	Names, JA4s    match.Set
	Apps           Apps
	Texts, Regexes []match.Pattern
	// Lists are the paths of files of indicators, and Hits that of the report on them.
	Lists []string
	Hits  string
	// Excluded are the paths of files of indicators whose sessions are left out.
	Excluded []string

	// listed, excluded and tally are made by Load.
	listed, excluded *match.Set
	tally            *match.Tally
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

// files returns the paths of all lists of indicators.
func (w *Wanted) files() []string { return slices.Concat(w.Lists, w.Excluded) }

// conditions returns what a session must meet. Each option has one line. The lists are a
// condition of their own, since they may name a tunnel where the others name a session in it.
func (w *Wanted) conditions() (conditions []query.Condition) {
	if ofPayload := query.All(
		query.Indicators(unlessEmpty(w.Names)),
		query.Indicators(unlessEmpty(w.JA4s)),
		w.Apps.condition(),
		query.Content(w.Texts),
		query.Content(w.Regexes),
	); ofPayload != nil {
		conditions = append(conditions, ofPayload)
	}
	if len(w.Lists) > 0 {
		conditions = append(conditions, query.Indicators(w.listed))
	}
	return conditions
}

func unlessEmpty(set match.Set) *match.Set {
	if set.Len() == 0 {
		return nil
	}
	return &set
}

// checkWanted refuses the uses of names and indicators that make no sense.
func (j *Job) checkWanted() error {
	w := &j.Limits.Wanted
	isNotStandard := func(path string) bool { return path != Standard }
	switch fromStdin := len(slices.DeleteFunc(w.files(), isNotStandard)); {
	case w.Hits != "" && len(w.Lists) == 0:
		return errors.New("--hits needs --match, whose indicators it reports on")
	case fromStdin > 0 && slices.Contains(j.Input.Paths, Standard):
		return errors.New("a list of --match or --exclude cannot be - when the capture is on standard input too; name a file for one of them")
	case fromStdin > 1:
		return errors.New("only one list of --match or --exclude can be on standard input; name a file for the others")
	case slices.ContainsFunc(w.files(), j.writesTo):
		return errors.New("a file of --match or --exclude cannot be an output too; choose another name")
	}
	return nil
}
