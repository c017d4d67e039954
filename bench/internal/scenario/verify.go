package scenario

import (
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// rowsFile is where a list goes, and where a dataset describes its rows.
const rowsFile = "rows.csv"

func (r *Runner) inventory(in workload.Input) (*workload.Inventory, error) {
	if r.inventories[in] != nil {
		return r.inventories[in], nil
	}
	path, err := r.Store.Path(in)
	if err == nil {
		r.inventories[in], err = workload.TakeInventory(path)
	}
	return r.inventories[in], err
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
func hasRows(bounds func(*workload.Inventory) (least, most int64)) func(*trial) error {
	return func(t *trial) error {
		inventory, err := t.runner.inventory(t.in)
		if err != nil {
			return err
		}
		rows, err := t.column("client")
		if err != nil {
			return err
		}
		least, most := bounds(inventory)
		return within("rows", int64(len(rows)), least, most)
	}
}

func hasEverySession(t *trial) error {
	return hasRows(func(c *workload.Inventory) (int64, int64) { return c.Sessions, c.Sessions + c.Opaque })(t)
}

// namesEverySession is hasEverySession for rows that are parts of sessions, which have the same value in a column.
func namesEverySession(heading string) func(*trial) error {
	return func(t *trial) error {
		inventory, err := t.runner.inventory(t.in)
		if err != nil {
			return err
		}
		cells, err := t.column(heading)
		if err != nil {
			return err
		}
		slices.Sort(cells)
		return within("sessions", int64(len(slices.Compact(cells))), inventory.Sessions, inventory.Sessions+inventory.Opaque)
	}
}

// hasEveryQuestion checks that a text of names has those that gopacket found in DNS questions.
func (t *trial) hasEveryQuestion(text string) error {
	inventory, err := t.runner.inventory(t.in)
	if err != nil {
		return err
	}
	t.names = map[string]bool{}
	for _, name := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" ,;\t\n", r) }) {
		name, _, _ = strings.Cut(name, ":") // tshark leaves the port in an HTTP host
		t.names[name] = true
	}
	for name := range inventory.Questions {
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

func hasTheInputsDigest(t *trial) error {
	input, err := os.Open(t.paths.In)
	if err != nil {
		return err
	}
	defer input.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, input); err != nil {
		return err
	}
	receipt, err := os.ReadFile(filepath.Join(t.paths.Out, receiptFile))
	if err == nil && !strings.Contains(string(receipt), fmt.Sprintf("%x", digest.Sum(nil))) {
		return errors.New("the receipt lacks the input's SHA-256")
	}
	return err
}

// within returns an error unless a count is in a range.
func within(what string, got, least, most int64) error {
	if got < least || got > most {
		return fmt.Errorf("%d %s, where %d to %d are right", got, what, least, most)
	}
	return nil
}
