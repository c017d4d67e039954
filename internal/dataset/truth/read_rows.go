package truth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// spreadsheetRows is how many rows Excel and LibreOffice keep of a file.
const spreadsheetRows = 1 << 20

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

	// firstFlow and firstPartialFlow are the positions of the file's first rows in those trees.
	firstFlow, firstPartialFlow int
	lastLine                    int
	unlabelled, notIP           uint64
}

type waitingRow struct {
	row   *row
	line  int
	cells timeCells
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
	r.lastLine = line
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
	if errors.Is(err, errNotIP) {
		r.notIP++
		return nil
	}
	if err != nil {
		return err
	}
	return r.place(parsed, isConnection, &rec, line)
}

// place adds a row to the rules or the flows, with its times.
func (r *fileReader) place(parsed row, isConnection bool, rec *record, line int) error {
	h := &r.header
	when := timeCells{start: cmp.Or(rec[startField], rec[timestampField]), end: cmp.Or(rec[endField], rec[lastField]), duration: rec[durationField]}
	when.isFlow = !isAny(when.start) && (h.hasOnlyFlows() || h.hasFlows() && isConnection)
	if h.hasOnlyFlows() && h.hasStart() && isConnection && !when.isFlow {
		return errors.New("the flow has no start, so it would fit at any time; give it one, or remove it")
	}
	rows := &r.table.rules
	if when.isFlow && isConnection {
		rows = &r.table.flows
	} else if when.isFlow && !parsed.hasRanges() {
		rows = &r.table.partialFlows
	}
	added := rows.add(parsed)
	r.rows++
	err := r.times.setPeriod(&added.conditions, when)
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

// finish does what depends on all rows: the order of dates, the precision of times, and the checks of hours and unused columns.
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
	if grain := r.times.span.grain(); grain > 0 {
		r.table.flows.coarsen(r.firstFlow, grain)
		r.table.partialFlows.coarsen(r.firstPartialFlow, grain)
	}
	return r.explain(cmp.Or(r.watch.check(), r.times.hours.check(r.header.hasOnlyFlows())))
}

// coarsen gives the flows from a position on at least a precision.
func (t *tree) coarsen(from int, precision time.Duration) {
	index := uint8(slices.Index(precisions[:], precision))
	for position := from; position < t.count; position++ {
		if r := t.at(uint32(position)); r.precision < index {
			r.end += int64(precision - precisions[r.precision])
			r.precision = index
		}
	}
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
	if r.notIP > 0 {
		note("passed over " + units.Counted(r.notIP, "row") + " for other traffic than IP, such as ARP")
	}
	if r.lastLine == spreadsheetRows {
		notice.Warn(ctx, r.summary.name+" has exactly as many lines as a spreadsheet keeps; if one has cut it off, use the file as it was published")
	}
	if r.unlabelled > 0 {
		note(units.Counted(r.unlabelled, "row") + " without a label; a session that gets such a row counts as unlabelled")
	}
	if date := r.times.orderShownBy; date != "" && len(r.waiting) > 0 {
		note("all dates are read in the order that " + date + " has")
	}
}
