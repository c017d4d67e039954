package dataset

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// A truthField is what a column of a truth file means.
type truthField uint8

const (
	labelField truthField = iota
	srcField
	dstField
	srcPortField
	dstPortField
	protocolField
	startField
	endField
	// timestampField and durationField are when a flow began and how many
	// microseconds it lasted, as CICFlowMeter writes them.
	timestampField
	durationField
	// categoryField is UNSW-NB15's kind of attack. It is the label if no column has
	// that name, and is otherwise not read, so it comes last.
	categoryField
	fieldCount
)

// knownHeadings has each field's own heading and then those of published data sets,
// as plainHeading spells them. To read another layout, add its headings here.
var knownHeadings = [fieldCount][]string{
	labelField:     {"label"},
	srcField:       {"src", "srcip", "sourceip", "source", "srcaddr", "sourceaddress", "saddr"},
	dstField:       {"dst", "dstip", "destinationip", "destination", "destip", "dest", "dstaddr", "destinationaddress", "daddr"},
	srcPortField:   {"sport", "srcport", "sourceport"},
	dstPortField:   {"dport", "dsport", "dstport", "destinationport", "destport"},
	protocolField:  {"proto", "protocol"},
	startField:     {"start", "stime", "starttime"},
	endField:       {"end", "ltime", "endtime", "lasttime"},
	timestampField: {"timestamp"},
	durationField:  {"flowduration"},
	categoryField:  {"attackcat", "attackcategory"},
}

// plainHeading keeps only letters and digits, in lower case.
func plainHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// A truthHeader is a truth file's line of headings.
type truthHeader struct {
	separator rune
	cells     []string
	// columns has the number of each field's column, from 1, or 0 if it has none.
	columns [fieldCount]int
	// repeated is the index in cells of a second column for some field, or 0.
	repeated int
}

func (h *truthHeader) has(f truthField) bool { return h.columns[f] > 0 }

func (h *truthHeader) heading(f truthField) string { return strings.TrimSpace(h.cells[h.columns[f]-1]) }

func (h *truthHeader) knownCount() (count int) {
	for f := range fieldCount {
		if h.has(f) {
			count++
		}
	}
	return count
}

// parseHeader tries a line as the headings, with the separator that makes most of them known.
func parseHeader(line, labelHeading string) (best truthHeader) {
	for _, separator := range ",;\t|" {
		h := truthHeader{separator: separator}
		h.cells, _ = newCSVReader(strings.NewReader(line), separator).Read() // a line that is no CSV has no headings
		for index, cell := range h.cells {
			f, ok := fieldOf(plainHeading(cell), plainHeading(labelHeading))
			switch {
			case ok && h.has(f):
				h.repeated = index
			case ok:
				h.columns[f] = index + 1
			}
		}
		if h.knownCount() > best.knownCount() {
			best = h
		}
	}
	if !best.has(labelField) && labelHeading == "" {
		best.columns[labelField] = best.columns[categoryField]
		best.columns[categoryField] = 0
	}
	return best
}

// fieldOf returns what a plain heading means. If the user has named the column of the
// labels, no other column is taken for it.
func fieldOf(heading, labelHeading string) (truthField, bool) {
	if labelHeading != "" && heading == labelHeading {
		return labelField, true
	}
	for f := range fieldCount {
		if slices.Contains(knownHeadings[f], heading) {
			return f, f != labelField || labelHeading == ""
		}
	}
	return 0, false
}

// check refuses headings that cannot be used, and ignores the times that another column gives better.
func (h *truthHeader) check() error {
	if h.has(startField) {
		h.columns[timestampField] = 0
	}
	if !h.has(timestampField) || h.has(endField) {
		h.columns[durationField] = 0
	}
	conditions := h.columns[srcField:categoryField]
	switch {
	case h.repeated > 0:
		return fmt.Errorf("the column %q means the same as an earlier one; rename or remove one of them", strings.TrimSpace(h.cells[h.repeated]))
	case !slices.ContainsFunc(conditions, func(column int) bool { return column > 0 }):
		return fmt.Errorf("no heading but %q is known, so the first row would fit every session; %s", h.heading(labelField), usualHeadings)
	}
	return nil
}

const usualHeadings = "the headings are label and any of src, dst, sport, dport, proto, start and end"

// unused returns the headings of the columns that decide nothing.
func (h *truthHeader) unused() (headings []string) {
	for index, cell := range h.cells {
		cell = strings.TrimSpace(cell)
		if cell != "" && !slices.Contains(h.columns[:categoryField], index+1) {
			headings = append(headings, cell)
		}
	}
	return headings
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
