package truth

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split/filter"
)

const (
	usualHeadings = "the headings are label and any of src, dst, sport, dport, proto, start and end, and --label-map src=HEADING names others"
	separators    = ",;\t|"
	// zeekMark stands before the headings of a Zeek log.
	zeekMark = "#fields"
	// zeekGap stands in place of a tab before the two fields that IoT-23 has added to Zeek's.
	zeekGap = "   "
)

// A header is a truth file's line of headings.
type header struct {
	separator rune
	cells     []string
	// isImplied says that the file has no headings, and the line is its first row.
	isImplied bool
	isZeek    bool
	// joined is the number, from 1, of a column that has several with zeekGap between them, or 0.
	joined  int
	columns [ignoredField]column
	ignored []int
	// repeated is the index in cells of a second column for some field, or 0.
	repeated int
}

type column struct {
	meaning
	// number counts from 1, and is 0 if the file has no such column.
	number  int
	isNamed bool
}

func (h *header) has(f field) bool { return h.columns[f].number > 0 }

func (h *header) heading(f field) string { return strings.TrimSpace(h.cells[h.columns[f].number-1]) }

func (h *header) hasStart() bool { return h.has(startField) || h.has(timestampField) }
func (h *header) hasEnd() bool   { return h.has(endField) || h.has(lastField) }

// hasOnlyFlows reports whether an exporter has written the file, so that no row is a rule.
func (h *header) hasOnlyFlows() bool {
	return h.has(durationField) || h.has(timestampField) && !h.hasEnd()
}

// hasFlows reports whether the rows that name one connection are flows.
func (h *header) hasFlows() bool {
	return h.has(durationField) || h.has(timestampField) || h.has(lastField)
}

func (h *header) knownCount() (count int) {
	for f := range ignoredField {
		if h.has(f) {
			count++
		}
	}
	return count
}

func isSeparator(r rune) bool { return strings.ContainsRune(separators, r) }

// parseHeader tries a line as the headings, with the separator that makes most of them known.
func parseHeader(line string, o *Options) (best header) {
	for _, separator := range separators {
		cells, _ := newCSVReader(strings.NewReader(line), separator).Read() // a line that is no CSV has no headings
		h := header{separator: separator}
		if len(cells) > 0 && strings.EqualFold(strings.TrimSpace(cells[0]), zeekMark) {
			h.isZeek, cells = true, cells[1:]
		}
		h.joined = 1 + slices.IndexFunc(cells, func(cell string) bool { return strings.Contains(strings.ToLower(cell), zeekGap+"label"+zeekGap) })
		h.assign(h.separate(cells), o)
		if implied, ok := impliedHeader(cells, separator, o); ok {
			return implied
		}
		if h.knownCount() > best.knownCount() {
			best = h
		}
	}
	return best
}

// impliedHeader returns the headings of a layout that is published without them, if some cells are a row of one.
func impliedHeader(cells []string, separator rune, o *Options) (header, bool) {
	for _, l := range layouts {
		order := strings.Fields(l.order)
		if len(order) == 0 || len(cells) < len(order) || slices.ContainsFunc(cells[len(order):], isFilled) {
			continue
		}
		h := header{separator: separator, isImplied: true}
		h.assign(order, o)
		holdsAddress := func(f field) bool {
			if !h.has(f) {
				return false
			}
			_, ok := filter.ParseAddress(strings.TrimSpace(cells[h.columns[f].number-1]))
			return ok
		}
		if holdsAddress(srcField) && holdsAddress(dstField) {
			return h, true
		}
	}
	return header{}, false
}

// separate splits the joined column, if there is one.
func (h *header) separate(cells []string) []string {
	if h.joined == 0 || h.joined > len(cells) {
		return cells
	}
	return slices.Replace(cells, h.joined-1, h.joined, strings.Split(strings.TrimSpace(cells[h.joined-1]), zeekGap)...)
}

// assign finds the column of each field. One that the user has named takes the place of any other.
func (h *header) assign(cells []string, o *Options) {
	h.cells = slices.Clone(cells)
	plain := make([]string, len(cells))
	for index, cell := range cells {
		plain[index] = text.PlainHeading(cell)
	}
	_, isLabelNamed := o.labelHeading()
	for index, heading := range plain {
		known, isKnown := meaningOf(heading, func(mark string) bool { return slices.Contains(plain, mark) })
		c := column{meaning: known, number: index + 1}
		if named := slices.IndexFunc(o.Columns, func(c Column) bool { return c.isHeaded(heading) }); named >= 0 {
			c.field, c.isNamed = o.Columns[named].field, true
		}
		switch {
		case !c.isNamed && (!isKnown || c.field == labelField && isLabelNamed):
		case c.field == ignoredField:
			h.ignored = append(h.ignored, index)
		case !h.has(c.field) || c.isNamed && !h.columns[c.field].isNamed:
			h.columns[c.field] = c
		case c.field != categoryField && c.isNamed == h.columns[c.field].isNamed:
			h.repeated = index
		}
	}
	if !h.has(labelField) && !isLabelNamed {
		h.columns[labelField], h.columns[categoryField] = h.columns[categoryField], column{}
	}
}

// settle chooses among columns that give the same time, and refuses headings that cannot be used.
func (h *header) settle() error {
	for _, pair := range [...][2]field{{startField, timestampField}, {endField, lastField}} {
		if h.columns[pair[1]].isNamed {
			h.columns[pair[0]] = column{}
		} else if h.has(pair[0]) {
			h.columns[pair[1]] = column{}
		}
	}
	// A table that names connections by other words than ours has flows, and no open periods.
	if h.columns[startField].isNamed && !h.hasEnd() && h.has(srcPortField) && h.has(dstPortField) {
		h.columns[timestampField], h.columns[startField] = h.columns[startField], column{}
	}
	switch {
	case h.repeated > 0:
		return fmt.Errorf("the column %q means the same as an earlier one; pass over one of them with --label-map ignore=HEADING", strings.TrimSpace(h.cells[h.repeated]))
	case !slices.ContainsFunc(h.columns[srcField:categoryField], func(c column) bool { return c.number > 0 }):
		return fmt.Errorf("no heading but %q is known, so the first row would fit every session; %s", h.heading(labelField), usualHeadings)
	}
	return nil
}

// errNoAddresses is for the tables of CSE-CIC-IDS2018, and those that other sets offer for machine learning.
var errNoAddresses = errors.New("this table of flows has no addresses, so it cannot tell the flows of one moment apart; " +
	"use a version that has them, name their columns with --label-map src=HEADING, " +
	"or write the attacks' hosts and times under the headings label,src,dst,start,end")

// unused returns the indexes of the columns that decide nothing.
func (h *header) unused() (indexes []int) {
	for index := range h.cells {
		if !slices.ContainsFunc(h.columns[:categoryField], func(c column) bool { return c.number == index+1 }) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	r.TrimLeadingSpace = separator != '\t'
	r.ReuseRecord = true
	return r
}
