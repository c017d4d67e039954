package truth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// A fileReader is the state of reading one truth file.
type fileReader struct {
	*loader
	summary fileSummary
	header  header
	// linesAbove counts the lines before the rows.
	linesAbove int
	times      *timeReader
	watch      *watch
	// waiting has the rows whose dates need an order that no date had shown yet.
	waiting []waitingRow

	unlabelled              uint64
	notIP, unknownProtocols skippedRows
}

type waitingRow struct {
	row   *row
	line  int
	cells timeCells
}

// skippedRows counts rows, and keeps the different words for which they were skipped.
type skippedRows struct {
	count uint64
	words map[string]bool
}

func (s *skippedRows) add(word string) {
	if s.count == 0 {
		s.words = map[string]bool{}
	}
	s.count++
	if !s.words[word] {
		s.words[strings.Clone(word)] = true
	}
}

func (s *skippedRows) describe(reason string) string {
	return fmt.Sprintf("passed over %s %s: %s", units.Counted(s.count, "row"), reason, units.ListSome(slices.Sorted(maps.Keys(s.words))))
}

func (r *fileReader) errorAt(line int, err error) error {
	return fmt.Errorf("%s, line %d: %w", r.summary.name, line, err)
}

// explain names the file in an error, if there is one.
func (r *fileReader) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.summary.name, err)
}

func (r *fileReader) addRow(cells []string, line int) error {
	h := &r.header
	if err := h.checkZeekFields(cells); err != nil {
		return err
	}
	cells = h.separate(cells)
	rec := h.recordOf(cells)
	if h.isFiller(&rec, cells) {
		return nil
	}
	if err := cmp.Or(h.checkCells(cells), r.watch.look(cells)); err != nil {
		return err
	}
	if h.hasOnlyFlows() && !h.has(srcField) && !h.has(dstField) {
		return errNoAddresses
	}
	parsed, isConnection, err := r.parseRecord(&rec)
	switch {
	case errors.Is(err, errNotIP):
		r.notIP.add(rec[protocolField])
		return nil
	case errors.Is(err, errUnknownProtocol):
		r.unknownProtocols.add(rec[protocolField])
		return nil
	case err != nil:
		return err
	}
	when := timeCells{start: cmp.Or(rec[startField], rec[timestampField]), end: cmp.Or(rec[endField], rec[lastField]), duration: rec[durationField]}
	when.isFlow = !isAny(when.start) && (h.hasOnlyFlows() || h.hasFlows() && isConnection)
	rows := &r.table.rules
	if when.isFlow && isConnection {
		rows = &r.table.flows
	} else if when.isFlow && !parsed.hasRanges() {
		rows = &r.table.partialFlows
	}
	added := rows.add(parsed)
	r.rows++
	err = r.times.setPeriod(&added.conditions, when)
	if errors.Is(err, errUnknownOrder) {
		// The cells are copied so that they do not keep their whole line in memory.
		when.start, when.end, when.duration = strings.Clone(when.start), strings.Clone(when.end), strings.Clone(when.duration)
		r.waiting = append(r.waiting, waitingRow{added, line, when})
		return nil
	}
	return err
}

// hasRanges reports whether a row names a network or a range of ports, which no exporter does.
func (c *conditions) hasRanges() bool {
	isNetwork := func(n *network) bool { return n.version != 0 && !n.isHost() }
	isRange := func(r portRange) bool { return r != anyPort && !r.isOne() }
	return isNetwork(&c.src) || isNetwork(&c.dst) || isRange(c.srcPort) || isRange(c.dstPort)
}

// parseRecord reads all but the times, and reports whether the row names both ends of a connection.
func (r *fileReader) parseRecord(rec *record) (parsed row, isConnection bool, err error) {
	var errs [protocolField + 1]error
	parsed.number = r.rows
	parsed.protocol, err = r.header.parseProtocol(rec)
	if err != nil {
		return parsed, false, fmt.Errorf("under %s, %w", r.header.heading(protocolField), err)
	}
	parsed.label, errs[labelField] = r.labelNumber(strings.TrimPrefix(rec[labelField], r.header.columns[labelField].prefix))
	parsed.src, errs[srcField] = parseNetwork(rec[srcField])
	parsed.dst, errs[dstField] = parseNetwork(rec[dstField])
	isConnection, errs[srcPortField], errs[dstPortField] = parsed.setPorts(rec)
	for f, err := range errs {
		if err != nil {
			return parsed, false, fmt.Errorf("under %s, %w", r.header.heading(field(f)), err)
		}
	}
	if src, dst := parsed.src.version, parsed.dst.version; src != 0 && dst != 0 && src != dst {
		return parsed, false, fmt.Errorf("no session goes between IPv4 and IPv6, as from %s to %s; correct one of them", rec[srcField], rec[dstField])
	}
	if r.table.labels[parsed.label] == "" {
		r.unlabelled++
	}
	return parsed, isConnection && parsed.src.isHost() && parsed.dst.isHost(), nil
}

func (l *loader) labelNumber(cell string) (uint32, error) {
	if number, known := l.labelOfCell[cell]; known {
		return number, nil
	}
	label, err := parseLabel(cell)
	if err != nil {
		return 0, err
	}
	number, known := l.labelNumbers[label]
	if !known {
		number = uint32(len(l.table.labels))
		l.table.labels = append(l.table.labels, label)
		l.labelNumbers[label] = number
	}
	l.labelOfCell[strings.Clone(cell)] = number
	return number, nil
}

// finish does what needs all rows: it reads the dates that waited for their order, and checks the hours and the unused columns.
func (r *fileReader) finish(ctx context.Context) error {
	for _, w := range r.waiting {
		err := r.times.setPeriod(&w.row.conditions, w.cells)
		if errors.Is(err, errUnknownOrder) {
			err = fmt.Errorf("in %q, %w, and no other date shows which; give --label-dates dmy or mdy", cmp.Or(w.cells.start, w.cells.end), errUnknownOrder)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return r.errorAt(w.line, err)
		}
	}
	return r.explain(cmp.Or(r.watch.check(), r.times.hours.check(r.header.hasOnlyFlows())))
}

// remark tells the user what was skipped or inferred.
func (r *fileReader) remark(ctx context.Context) {
	note := func(message string) { notice.Note(ctx, r.summary.name+": "+message) }
	h := &r.header
	var unused []string
	for _, index := range h.unused() {
		if heading := cellAt(h.cells, index); heading != "" {
			unused = append(unused, heading)
		}
	}
	if unused != nil {
		note(units.Counted(uint64(len(unused)), "column") + " not used: " + units.ListSome(unused))
	}
	if h.has(categoryField) && !h.columns[labelField].isNamed {
		note(fmt.Sprintf("the labels are those of %s; --label-column %q takes the kinds of attack", h.heading(labelField), h.heading(categoryField)))
	}
	if r.notIP.count > 0 {
		note(r.notIP.describe("for other traffic than IP"))
	}
	if r.unknownProtocols.count > 0 {
		notice.Warn(ctx, r.summary.name+": "+r.unknownProtocols.describe("with an unknown protocol")+"; write the number of any that is in IP")
	}
	if r.unlabelled > 0 {
		note(units.Counted(r.unlabelled, "row") + " without a label; a session that gets such a row counts as unlabelled")
	}
	if date := r.times.orderShownBy; date != "" && len(r.waiting) > 0 {
		note("all dates are read in the order that " + date + " has")
	}
}
