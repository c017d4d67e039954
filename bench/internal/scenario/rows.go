package scenario

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// rowsFile is where a list goes, and where a dataset describes its rows.
const rowsFile = "rows.csv"

func listing(words string) tool.Job { return printing(tool.List, rowsFile, "list --format csv "+words) }

func plainList() yardstick {
	y := ownRun("list", listing("{in}"))
	y.verify = hasEverySession
	return y
}

func (r *Runner) census(in workload.Input) (*check.Census, error) {
	if r.censuses[in] != nil {
		return r.censuses[in], nil
	}
	path, err := r.Store.Path(in)
	if err == nil {
		r.censuses[in], err = check.TakeCensus(path, workload.CommonText)
	}
	return r.censuses[in], err
}

// column returns a cell of each row that the trial wrote.
func (t *trial) column(heading string) (cells []string, err error) {
	file, err := os.Open(filepath.Join(t.paths.Out, rowsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Contains(rows[0], heading) {
		return nil, fmt.Errorf("no column %s", heading)
	}
	at := slices.Index(rows[0], heading)
	for _, row := range rows[1:] {
		cells = append(cells, row[at])
	}
	return cells, nil
}

// hasRows returns a check that the number of rows is in a range, which follows from gopacket's reading of the input.
func hasRows(bounds func(*check.Census) (least, most int64)) func(*trial) error {
	return func(t *trial) error {
		census, err := t.runner.census(t.in)
		if err != nil {
			return err
		}
		rows, err := t.column("client")
		if err != nil {
			return err
		}
		least, most := bounds(census)
		return within("rows", int64(len(rows)), least, most)
	}
}

func hasEverySession(t *trial) error {
	return hasRows(func(c *check.Census) (int64, int64) { return c.Sessions, c.Sessions + c.Opaque })(t)
}

// hasEveryQuestion checks that a text of names has those that gopacket found in DNS questions.
func (t *trial) hasEveryQuestion(text string) error {
	census, err := t.runner.census(t.in)
	if err != nil {
		return err
	}
	t.names = map[string]bool{}
	for _, name := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" ,;\t\n", r) }) {
		name, _, _ = strings.Cut(name, ":") // tshark leaves the port in an HTTP host
		t.names[name] = true
	}
	for name := range census.Questions {
		if !t.names[name] && name != "" && !strings.ContainsAny(name, " ,;:") {
			return fmt.Errorf("the name %q is missing", name)
		}
	}
	return nil
}

func listsNames(t *trial) error {
	names, err := t.column("names")
	if err != nil {
		return err
	}
	return errors.Join(hasEverySession(t), t.hasEveryQuestion(strings.Join(names, " ")))
}

// printsTheSameNames allows for a few differences, since tools spell odd names in their own ways.
func printsTheSameNames(t *trial) error {
	text, err := os.ReadFile(filepath.Join(t.paths.Out, t.job.Stdout))
	if err != nil {
		return err
	}
	if err := t.hasEveryQuestion(string(text)); err != nil {
		return err
	}
	var shared int64
	for name := range t.names {
		if t.subject.names[name] {
			shared++
		}
	}
	all := int64(len(t.names)+len(t.subject.names)) - shared
	return within("names in common with capsplit", shared, all*9/10, all)
}
