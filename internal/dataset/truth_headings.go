package dataset

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// A field is what a column means.
type field uint8

const (
	label field = iota
	src
	dst
	srcPort
	dstPort
	protocol
	start
	end
	// timestamp and duration are when a flow began and how many microseconds it
	// lasted, as CICFlowMeter writes them.
	timestamp
	duration
	// category is UNSW-NB15's kind of attack, and the label if no column has that name.
	category
	fieldCount
)

// headings returns a field's own heading and then those of other tools, as plainHeading spells them.
func (f field) headings() []string {
	return strings.Fields([fieldCount]string{
		label:     "label",
		src:       "src srcip sourceip source srcaddr sourceaddress saddr",
		dst:       "dst dstip destinationip destination destip dest dstaddr destinationaddress daddr",
		srcPort:   "sport srcport sourceport",
		dstPort:   "dport dsport dstport destinationport destport",
		protocol:  "proto protocol",
		start:     "start stime starttime",
		end:       "end ltime endtime lasttime",
		timestamp: "timestamp",
		duration:  "flowduration",
		category:  "attackcat attackcategory",
	}[f])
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

// A header is the line of headings.
type header struct {
	separator rune
	cells     []string
	// columns has each field's place plus one, or 0.
	columns [fieldCount]int
	// repeated is the place of a second column for some field, or 0.
	repeated int
}

func (h *header) has(f field) bool { return h.columns[f] > 0 }

func (h *header) heading(f field) string { return strings.TrimSpace(h.cells[h.columns[f]-1]) }

func (h *header) known() (count int) {
	for f := range fieldCount {
		if h.has(f) {
			count++
		}
	}
	return count
}

// readHeader tries a line as the headings, with the separator that makes most of them known.
func readHeader(line, labelHeading string) (best header) {
	for _, separator := range ",;\t|" {
		h := header{separator: separator}
		h.cells, _ = newCSVReader(strings.NewReader(line), separator).Read() // a line that is no CSV has no headings
		for place, cell := range h.cells {
			f, ok := fieldOf(plainHeading(cell), plainHeading(labelHeading))
			switch {
			case ok && h.has(f):
				h.repeated = place
			case ok:
				h.columns[f] = place + 1
			}
		}
		if h.known() > best.known() {
			best = h
		}
	}
	if !best.has(label) && labelHeading == "" {
		best.columns[label], best.columns[category] = best.columns[category], 0
	}
	return best
}

func fieldOf(heading, labelHeading string) (field, bool) {
	if labelHeading != "" && heading == labelHeading {
		return label, true
	}
	for f := range fieldCount {
		if slices.Contains(f.headings(), heading) {
			return f, f != label || labelHeading == ""
		}
	}
	return 0, false
}

// check refuses headings that cannot be used, and forgets those that another one outranks.
func (h *header) check() error {
	if h.has(start) {
		h.columns[timestamp] = 0
	}
	if !h.has(timestamp) || h.has(end) {
		h.columns[duration] = 0
	}
	switch conditions := h.columns[src:category]; {
	case h.repeated > 0:
		return fmt.Errorf("the column %q means the same as an earlier one; rename or remove one of them", strings.TrimSpace(h.cells[h.repeated]))
	case !slices.ContainsFunc(conditions, func(column int) bool { return column > 0 }):
		return fmt.Errorf("no heading but %q is known, so the first row would fit every session; %s", h.heading(label), usualHeadings)
	}
	return nil
}

const usualHeadings = "the headings are label and any of src, dst, sport, dport, proto, start and end"

// unused returns the headings of the columns that decide nothing.
func (h *header) unused() (headings []string) {
	for place, cell := range h.cells {
		cell = strings.TrimSpace(cell)
		if cell != "" && !slices.Contains(h.columns[:category], place+1) {
			headings = append(headings, cell)
		}
	}
	return headings
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}
