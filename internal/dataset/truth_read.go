package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// TruthOptions settle what a file leaves open.
type TruthOptions struct {
	// Column is the heading of the labels, if not the usual one.
	Column string
	// Zone is that of times which name none.
	Zone  *time.Location
	Dates DateOrder
	// PMBefore makes the hours below it those of the afternoon, unless they say AM.
	PMBefore int
}

// maxTitleLines is how far down the headings may be.
const maxTitleLines = 50

// OpenTruth reads a truth file. Its notes and warnings go to the context's listener.
func OpenTruth(ctx context.Context, path string, o TruthOptions) (*Truth, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fsys.Explain("read", path, err)
	}
	defer file.Close()
	return ReadTruth(ctx, file, path, o)
}

// ReadTruth is Open for a stream, which messages call name.
func ReadTruth(ctx context.Context, in io.Reader, name string, o TruthOptions) (*Truth, error) {
	r := &reader{name: name, table: new(Truth), labels: map[string]uint32{}, clock: clock{zone: o.Zone, order: o.Dates, pmBefore: o.PMBefore}}
	text := bufio.NewReaderSize(lineEnds{transform.NewReader(in, unicode.BOMOverride(transform.Nop))}, 64<<10)
	if err := r.findHeader(text, o.Column); err != nil {
		return nil, err
	}
	if err := r.readRows(ctx, text); err != nil {
		return nil, err
	}
	if err := r.settleDates(); err != nil {
		return nil, err
	}
	if r.table.rules.count == 0 {
		return nil, fmt.Errorf("%s has no row for TCP or UDP below its headings", name)
	}
	r.remark(ctx)
	r.table.index()
	return r.table, nil
}

// lineEnds turns the lone carriage returns of a Macintosh CSV into line feeds.
type lineEnds struct{ io.Reader }

func (l lineEnds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if bytes.IndexByte(p[:n], '\n') < 0 {
		// One that ends the piece may be half of a pair, which then makes a harmless empty line.
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	}
	return n, err
}

type reader struct {
	name       string
	header     header
	headerLine int
	clock      clock
	table      *Truth
	labels     map[string]uint32
	// waiting is the rows whose dates need an order that no date has shown yet.
	waiting []times

	unlabelled                       uint64
	otherProtocols, unknownProtocols passedOver
}

// passedOver counts rows, and keeps the first few of the words that are the cause.
type passedOver struct {
	rows  uint64
	words []string
}

func (p *passedOver) add(word string) {
	p.rows++
	if len(p.words) <= truthMaxNamed && !slices.Contains(p.words, word) {
		p.words = append(p.words, word)
	}
}

// times is the cells that say when a rule holds.
type times struct {
	rule                 uint32
	line                 int
	start, end, duration string
}

func (r *reader) errorAt(line int, err error) error {
	return fmt.Errorf("%s, line %d: %w", r.name, line, err)
}

// findHeader reads up to the first line that has the heading of the labels and another one.
func (r *reader) findHeader(text *bufio.Reader, labelHeading string) error {
	var best header
	for r.headerLine = 1; r.headerLine <= maxTitleLines; r.headerLine++ {
		line, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fsys.Explain("read", r.name, err)
		}
		if strings.HasPrefix(line, "PK\x03\x04") || strings.HasPrefix(line, "\xd0\xcf\x11\xe0") || strings.Contains(line, "\x00") {
			return fmt.Errorf("%s is a workbook, or other data that is not text; save it as CSV in UTF-8", r.name)
		}
		r.header = readHeader(line, labelHeading)
		if r.header.has(label) && r.header.known() > 1 {
			break
		}
		if r.header.known() > best.known() {
			best = r.header
		}
		r.header = best
	}
	switch {
	case r.header.has(label):
		if err := r.header.check(); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		return nil
	case labelHeading != "" || best.known() > 1:
		return fmt.Errorf("%s has no column %q; name the column of the labels with --label-column", r.name, cmp.Or(labelHeading, "label"))
	}
	return fmt.Errorf("%s has no line of headings; %s", r.name, usualHeadings)
}

func (r *reader) readRows(ctx context.Context, text io.Reader) error {
	rows := newCSVReader(text, r.header.separator)
	for rows.ReuseRecord = true; ctx.Err() == nil; {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return r.errorAt(r.headerLine+fault.Line, fault.Err)
		}
		if err != nil {
			return fsys.Explain("read", r.name, err)
		}
		line, _ := rows.FieldPos(0)
		if err := r.addRow(cells, r.headerLine+line); err != nil {
			return r.errorAt(r.headerLine+line, err)
		}
	}
	return ctx.Err()
}

// pick returns a row's cell for each field, or false for a row that says nothing.
func (r *reader) pick(cells []string) (row [fieldCount]string, ok bool, err error) {
	h := &r.header
	for f, column := range h.columns[:category] {
		if column > 0 && column <= len(cells) {
			row[f] = strings.TrimSpace(cells[column-1])
		}
	}
	isFilled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	switch {
	case !slices.ContainsFunc(row[:], func(cell string) bool { return !isAny(cell) }), strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells[1:], isFilled):
		return row, false, nil
	case row[label] == h.heading(label) && slices.Equal(cells[1:], h.cells[1:]): // of files that were joined
		return row, false, nil
	case len(cells) < slices.Max(h.columns[:category]), slices.ContainsFunc(cells[min(len(cells), len(h.cells)):], isFilled):
		return row, false, fmt.Errorf("the row has %s under %s; give each heading a cell, and put quotes around any that holds %q",
			units.Counted(uint64(len(cells)), "cell"), units.Counted(uint64(len(h.cells)), "heading"), h.separator)
	case slices.ContainsFunc(cells, r.hasSwallowedRows):
		return row, false, errors.New("a quote is not closed, so a cell takes in the rows below it; close it or remove it")
	}
	return row, true, nil
}

// hasSwallowedRows reports whether a cell of several lines has a whole row's separators.
func (r *reader) hasSwallowedRows(cell string) bool {
	_, below, several := strings.Cut(cell, "\n")
	return several && strings.Count(below, string(r.header.separator)) >= len(r.header.cells)-1
}

func (r *reader) addRow(cells []string, line int) error {
	row, ok, err := r.pick(cells)
	if !ok {
		return err
	}
	var made rule
	var errs [fieldCount]error
	made.protocol, errs[protocol] = parseProtocol(row[protocol])
	switch {
	case errors.Is(errs[protocol], errOtherProtocol):
		r.otherProtocols.add(row[protocol])
		return nil
	case errors.Is(errs[protocol], errUnknownProtocol):
		r.unknownProtocols.add(row[protocol])
		return nil
	}
	made.src, errs[src] = parseNetwork(row[src])
	made.dst, errs[dst] = parseNetwork(row[dst])
	made.srcPort, errs[srcPort] = parsePorts(row[srcPort])
	made.dstPort, errs[dstPort] = parsePorts(row[dstPort])
	if f := slices.IndexFunc(errs[:], func(err error) bool { return err != nil }); f >= 0 {
		return fmt.Errorf("under %s, %w", r.header.heading(field(f)), errs[f])
	}
	made.label = r.labelNumber(row[label])
	when := times{r.table.rules.count, line, cmp.Or(row[start], row[timestamp]), row[end], row[duration]}
	r.table.rules.add(made)
	err = r.setTimes(when)
	if errors.Is(err, errUnknownOrder) {
		when.start, when.end, when.duration = strings.Clone(when.start), strings.Clone(when.end), strings.Clone(when.duration)
		r.waiting, err = append(r.waiting, when), nil
	}
	return err
}

func (r *reader) labelNumber(cell string) uint32 {
	if cell == "" {
		r.unlabelled++
	}
	number, known := r.labels[cell]
	if !known {
		number = uint32(len(r.table.labels))
		r.labels[strings.Clone(cell)], r.table.labels = number, append(r.table.labels, decodeLabel(cell))
	}
	return number
}

func (r *reader) setTimes(cells times) error {
	made := r.table.rules.at(cells.rule)
	made.start, made.end = math.MinInt64, math.MaxInt64
	var from, to moment
	var fromErr, toErr error
	if !isAny(cells.start) {
		from, fromErr = r.clock.parse(cells.start)
		made.start = nanoseconds(from.Time)
	}
	switch {
	case !isAny(cells.end):
		// 10:20 ends a period as 10:20:00 does, but a date alone takes in its day.
		to, toErr = r.clock.parse(cells.end)
		if to.length == time.Minute {
			to.length = time.Second
		}
		made.end = nanoseconds(to.Add(to.length - 1))
	case r.header.has(timestamp) && !isAny(cells.start):
		var lasted time.Duration
		lasted, toErr = parseMicroseconds(cells.duration)
		made.end = nanoseconds(from.Add(from.length - 1).Add(lasted))
	}
	if err := cmp.Or(fromErr, toErr); err != nil || made.start <= made.end {
		return err
	}
	return fmt.Errorf("the row ends at %q, before it starts at %q; correct one of them", cells.end, cells.start)
}

// parseMicroseconds takes a negative number for 0, as CIC-IDS2017 has some.
func parseMicroseconds(cell string) (time.Duration, error) {
	const longest = 1e15
	number, err := strconv.ParseFloat(cmp.Or(cell, "0"), 64)
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("%q is not a duration; write a number of microseconds", cell)
	}
	return time.Duration(min(max(number, 0), longest)) * time.Microsecond, nil
}

// settleDates reads the dates that have waited for the end of the file.
func (r *reader) settleDates() error {
	for _, cells := range r.waiting {
		err := r.setTimes(cells)
		if errors.Is(err, errUnknownOrder) {
			err = fmt.Errorf("in %q, %w, and no other date shows which; give --label-dates dmy or mdy", cmp.Or(cells.start, cells.end), errUnknownOrder)
		}
		if err != nil {
			return r.errorAt(cells.line, err)
		}
	}
	return nil
}

// remark tells of all that was passed over or inferred.
func (r *reader) remark(ctx context.Context) {
	note := func(format string, args ...any) { notice.Note(ctx, r.name+": "+fmt.Sprintf(format, args...)) }
	if unused := r.header.unused(); len(unused) > 0 {
		note("%s not used: %s", units.Counted(uint64(len(unused)), "column"), truthSomeOf(unused))
	}
	if r.header.has(category) {
		note("the labels are those of %s; --label-column %q takes the kinds of attack", r.header.heading(label), r.header.heading(category))
	}
	if p := r.otherProtocols; p.rows > 0 {
		note("passed over %s for other protocols than TCP and UDP: %s", units.Counted(p.rows, "row"), truthSomeOf(p.words))
	}
	if p := r.unknownProtocols; p.rows > 0 {
		notice.Warn(ctx, fmt.Sprintf("%s: passed over %s with an unknown protocol: %s; correct any that mean tcp or udp", r.name, units.Counted(p.rows, "row"), truthSomeOf(p.words)))
	}
	if r.unlabelled > 0 {
		note("%s without a label; a session that fits such a row first counts as unlabelled", units.Counted(r.unlabelled, "row"))
	}
	if date := r.clock.orderShownBy; date != "" && len(r.waiting) > 0 {
		note("all dates are read in the order that %s has", date)
	}
	if r.header.has(timestamp) && r.clock.lacksAfternoon() {
		notice.Warn(ctx, r.name+": the hours go from 1 to 12 without AM or PM, and were read as a 24-hour clock; "+
			"if the small ones are in the afternoon, as in CIC-IDS2017, give --label-pm-before 8, and if not, --label-pm-before 1")
	}
}

// truthMaxNamed is how many items of a list a message gives.
const truthMaxNamed = 6

func truthSomeOf(items []string) string {
	if len(items) > truthMaxNamed {
		return strings.Join(items[:truthMaxNamed], ", ") + " and more"
	}
	return strings.Join(items, ", ")
}
