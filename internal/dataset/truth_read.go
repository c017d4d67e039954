package dataset

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
)

// TruthOptions say what a truth file does not say itself.
type TruthOptions struct {
	// Column is the heading of the labels, if not the usual one.
	Column string
	// Zone is that of times which name none.
	Zone *time.Location
	// Dates is the order of day and month, if the user knows it.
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
	return readTruth(ctx, file, path, o)
}

// readTruth reads a truth file that messages call name. Whatever could be read in two
// ways is an error that gives the line and the remedy.
func readTruth(ctx context.Context, file io.Reader, name string, o TruthOptions) (*Truth, error) {
	r := &truthReader{name: name, truth: new(Truth), labelNumbers: map[string]uint32{}, times: newTimeReader(o)}
	lines := bufio.NewReaderSize(text.NewReader(file), 64<<10)
	if err := r.findHeader(lines, o.Column); err != nil {
		return nil, err
	}
	if err := r.readRows(ctx, lines); err != nil {
		return nil, err
	}
	if err := r.readWaitingDates(); err != nil {
		return nil, err
	}
	if r.truth.rules.count == 0 {
		return nil, fmt.Errorf("%s has no row for TCP or UDP below its headings", name)
	}
	r.remark(ctx)
	r.truth.rules.build()
	return r.truth, nil
}

// A truthReader is the state of reading one truth file.
type truthReader struct {
	name       string
	header     truthHeader
	headerLine int
	times      *timeReader
	truth      *Truth
	// labelNumbers has the index in truth.labels for each cell that was seen.
	labelNumbers map[string]uint32
	// waiting has the rows whose dates need an order that no date had shown yet.
	waiting []waitingRow

	unlabelled                       uint64
	otherProtocols, unknownProtocols skippedRows
}

type waitingRow struct {
	rule  uint32
	line  int
	cells timeCells
}

// skippedRows counts rows, and keeps the different words for which they were skipped.
type skippedRows struct {
	count uint64
	words []string
	seen  map[string]bool
}

func (s *skippedRows) add(word string) {
	s.count++
	if s.seen[word] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	word = strings.Clone(word)
	s.seen[word] = true
	s.words = append(s.words, word)
}

func (r *truthReader) errorAt(line int, err error) error {
	return fmt.Errorf("%s, line %d: %w", r.name, line, err)
}

// findHeader reads up to the first line that has the heading of the labels and another
// one. Failing that, it takes the line with the most known headings.
func (r *truthReader) findHeader(lines *bufio.Reader, labelHeading string) error {
	for r.headerLine = 1; r.headerLine <= maxTitleLines; r.headerLine++ {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fsys.Explain("read", r.name, err)
		}
		if isBinary(line) {
			return fmt.Errorf("%s is a workbook, or other data that is not text; save it as CSV in UTF-8", r.name)
		}
		header := parseHeader(line, labelHeading)
		if header.has(labelField) && header.knownCount() > 1 {
			r.header = header
			break
		}
		if header.knownCount() > r.header.knownCount() {
			r.header = header
		}
	}
	switch {
	case r.header.has(labelField):
		if err := r.header.check(); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		return nil
	case labelHeading != "" || r.header.knownCount() > 1:
		return fmt.Errorf("%s has no column %q; name the column of the labels with --label-column", r.name, cmp.Or(labelHeading, "label"))
	}
	return fmt.Errorf("%s has no line of headings; %s", r.name, usualHeadings)
}

func isBinary(line string) bool {
	const xlsxMagic, xlsMagic = "PK\x03\x04", "\xd0\xcf\x11\xe0"
	return strings.HasPrefix(line, xlsxMagic) || strings.HasPrefix(line, xlsMagic) || strings.Contains(line, "\x00")
}

func (r *truthReader) readRows(ctx context.Context, lines io.Reader) error {
	rows := newCSVReader(lines, r.header.separator)
	for ctx.Err() == nil {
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

func (r *truthReader) addRow(cells []string, line int) error {
	row := r.header.rowOf(cells)
	if r.header.isFiller(&row, cells) {
		return nil
	}
	if err := r.header.checkCells(cells); err != nil {
		return err
	}
	var parsed rule
	var errs [fieldCount]error
	parsed.protocol, errs[protocolField] = parseProtocol(row[protocolField])
	switch {
	case errors.Is(errs[protocolField], errOtherProtocol):
		r.otherProtocols.add(row[protocolField])
		return nil
	case errors.Is(errs[protocolField], errUnknownProtocol):
		r.unknownProtocols.add(row[protocolField])
		return nil
	}
	parsed.label, errs[labelField] = r.labelNumber(row[labelField])
	parsed.src, errs[srcField] = parseNetwork(row[srcField])
	parsed.dst, errs[dstField] = parseNetwork(row[dstField])
	parsed.srcPort, errs[srcPortField] = parsePorts(row[srcPortField])
	parsed.dstPort, errs[dstPortField] = parsePorts(row[dstPortField])
	for f, err := range errs {
		if err != nil {
			return fmt.Errorf("under %s, %w", r.header.heading(truthField(f)), err)
		}
	}
	when := timeCells{
		start:    cmp.Or(row[startField], row[timestampField]),
		end:      row[endField],
		duration: row[durationField],
		isFlow:   r.header.has(timestampField),
	}
	var err error
	parsed.start, parsed.end, err = r.times.period(when)
	if errors.Is(err, errUnknownOrder) {
		// The cells are copied so that they do not keep their whole line in memory.
		when.start, when.end, when.duration = strings.Clone(when.start), strings.Clone(when.end), strings.Clone(when.duration)
		r.waiting = append(r.waiting, waitingRow{r.truth.rules.count, line, when})
	} else if err != nil {
		return err
	}
	r.truth.rules.add(parsed)
	return nil
}

func (r *truthReader) labelNumber(cell string) (uint32, error) {
	if cell == "" {
		r.unlabelled++
	}
	if number, known := r.labelNumbers[cell]; known {
		return number, nil
	}
	label, err := parseLabel(cell)
	if err != nil {
		return 0, err
	}
	number := uint32(len(r.truth.labels))
	r.truth.labels = append(r.truth.labels, label)
	r.labelNumbers[strings.Clone(cell)] = number
	return number, nil
}

// readWaitingDates reads the dates whose order was not known when their row was read.
func (r *truthReader) readWaitingDates() (err error) {
	for _, row := range r.waiting {
		waiting := r.truth.rules.at(row.rule)
		waiting.start, waiting.end, err = r.times.period(row.cells)
		if errors.Is(err, errUnknownOrder) {
			err = fmt.Errorf("in %q, %w, and no other date shows which; give --label-dates dmy or mdy", cmp.Or(row.cells.start, row.cells.end), errUnknownOrder)
		}
		if err != nil {
			return r.errorAt(row.line, err)
		}
	}
	return nil
}

// remark tells the user what was skipped or inferred.
func (r *truthReader) remark(ctx context.Context) {
	note := func(format string, args ...any) { notice.Note(ctx, r.name+": "+fmt.Sprintf(format, args...)) }
	if unused := r.header.unused(); len(unused) > 0 {
		note("%s not used: %s", units.Counted(uint64(len(unused)), "column"), listSome(unused))
	}
	if r.header.has(categoryField) {
		note("the labels are those of %s; --label-column %q takes the kinds of attack", r.header.heading(labelField), r.header.heading(categoryField))
	}
	if p := r.otherProtocols; p.count > 0 {
		note("passed over %s for other protocols than TCP and UDP: %s", units.Counted(p.count, "row"), listSome(p.words))
	}
	if p := r.unknownProtocols; p.count > 0 {
		notice.Warn(ctx, fmt.Sprintf("%s: passed over %s with an unknown protocol: %s; correct any that mean tcp or udp", r.name, units.Counted(p.count, "row"), listSome(p.words)))
	}
	if r.unlabelled > 0 {
		note("%s without a label; a session that fits such a row first counts as unlabelled", units.Counted(r.unlabelled, "row"))
	}
	if date := r.times.orderShownBy; date != "" && len(r.waiting) > 0 {
		note("all dates are read in the order that %s has", date)
	}
	if r.header.has(timestampField) && r.times.lacksAfternoon() {
		notice.Warn(ctx, r.name+": the hours go from 1 to 12 without AM or PM, and were read as a 24-hour clock; "+
			"if the small ones are in the afternoon, as in CIC-IDS2017, give --label-pm-before 8, and if not, --label-pm-before 1")
	}
}
