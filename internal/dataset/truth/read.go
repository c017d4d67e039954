package truth

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/text"
)

const (
	// maxTitleLines is how far down the headings may be.
	maxTitleLines = 50
	maxTitleBytes = 1 << 20
)

// Open reads truth files, whose rows count in the order of the paths. Its notes and
// warnings go to the context's listener.
func Open(ctx context.Context, paths []string, o Options) (*Table, error) {
	l := newLoader(o)
	for _, path := range paths {
		if err := l.open(ctx, path); err != nil {
			return nil, err
		}
	}
	return l.finish(ctx)
}

// A loader is the state of reading several files into one table.
type loader struct {
	options Options
	table   *Table
	rows    uint32
	// labelOfCell and labelNumbers have the index in table.labels for each cell and each label that was seen.
	labelOfCell, labelNumbers map[string]uint32
	// headings has those of all files, as text.PlainHeading spells them.
	headings map[string]bool
	digest   *xxhash.Digest
}

func newLoader(o Options) *loader {
	return &loader{
		options: o, table: new(Table), digest: xxhash.New(),
		labelOfCell: map[string]uint32{}, labelNumbers: map[string]uint32{}, headings: map[string]bool{},
	}
}

func (l *loader) open(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fsys.Explain("read", path, err)
	}
	defer file.Close()
	// This ends a read that waits for a pipe.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	err = l.read(ctx, file, path)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// read adds the rows of a file that messages call name.
func (l *loader) read(ctx context.Context, file io.Reader, name string) error {
	content, err := text.Open(file)
	if err != nil {
		return fsys.Explain("read", name, err)
	}
	defer content.Close()
	r := &fileReader{loader: l, summary: fileSummary{name: name, start: l.rows}, firstFlow: l.table.flows.count, firstPartialFlow: l.table.partialFlows.count}
	rows, err := r.findHeader(bufio.NewReaderSize(io.TeeReader(content, l.digest), maxTitleBytes))
	if err != nil {
		return err
	}
	r.times, r.watch = newTimeReader(&r.header, &l.options), newWatch(&r.header)
	if err := r.readRows(ctx, rows); err != nil {
		return err
	}
	if err := r.finish(ctx); err != nil {
		return err
	}
	r.remark(ctx)
	r.summary.end, r.summary.times = l.rows, r.times.span
	l.table.files = append(l.table.files, r.summary)
	for _, heading := range r.header.cells {
		l.headings[text.PlainHeading(heading)] = true
	}
	return nil
}

func (l *loader) finish(ctx context.Context) (*Table, error) {
	t := l.table
	for _, c := range l.options.Columns {
		if !l.headings[text.PlainHeading(c.heading)] {
			return nil, fmt.Errorf("%s has no column %q; correct --label-map", t.files[0].name, c.heading)
		}
	}
	if l.rows == 0 {
		return nil, fmt.Errorf("%s has no row for IP below its headings", t.files[0].name)
	}
	for _, rows := range t.trees() {
		if err := rows.build(ctx); err != nil {
			return nil, err
		}
	}
	_, _ = fmt.Fprint(l.digest, l.options.Columns, l.options.Zone.String(), l.options.Dates, l.options.PMBefore) // a hash has no errors
	t.given = make([]bool, len(t.labels))
	t.tally = Tally{Digest: fmt.Sprintf("%016x", l.digest.Sum64()), Rows: uint64(l.rows), Met: make(RowSet, l.rows/8+1)}
	t.BeginInput()
	return t, nil
}

// findHeader reads up to the first line that has the heading of the labels and another
// one, and returns the rest. Failing that, it takes the line with the most known headings.
func (r *fileReader) findHeader(lines *bufio.Reader) (rest io.Reader, err error) {
	name := r.summary.name
	rest = lines
	hasDamagedRow := false
	for r.linesAbove = 1; r.linesAbove <= maxTitleLines; r.linesAbove++ {
		piece, err := lines.ReadSlice('\n')
		line := string(piece)
		switch {
		case isBinary(line) || errors.Is(err, bufio.ErrBufferFull):
			return nil, fmt.Errorf("%s is a workbook, a zip file or other data that is not text; unpack it, or save it as CSV in UTF-8", name)
		case err != nil && !errors.Is(err, io.EOF):
			return nil, fsys.Explain("read", name, err)
		}
		h := parseHeader(line, &r.options)
		if h.isImplied && hasDamagedRow {
			return nil, r.errorAt(r.linesAbove-1, errors.New("this or an earlier row lacks some of the cells that those below have; complete it or remove it"))
		}
		if h.isImplied {
			r.header, rest = h, io.MultiReader(strings.NewReader(line), lines)
			r.linesAbove--
			break
		}
		if h.has(labelField) && h.knownCount() > 1 {
			r.header = h
			break
		}
		hasDamagedRow = hasDamagedRow || slices.ContainsFunc(strings.FieldsFunc(line, isSeparator), holdsAddresses)
		if h.knownCount() > r.header.knownCount() {
			r.header = h
		}
	}
	heading, isNamed := r.options.labelHeading()
	switch {
	case r.header.has(labelField):
		return rest, r.explain(r.header.settle())
	case r.header.knownCount() > 1 || isNamed && r.header.knownCount() > 0:
		return nil, fmt.Errorf("%s has no column %q; name the column of the labels with --label-column", name, heading)
	}
	return nil, fmt.Errorf("%s has no line of headings, and not all columns of a data set that is published without; %s", name, usualHeadings)
}

func isBinary(line string) bool {
	const zipMagic, xlsMagic = "PK\x03\x04", "\xd0\xcf\x11\xe0"
	return strings.HasPrefix(line, zipMagic) || strings.HasPrefix(line, xlsMagic) || strings.Contains(line, "\x00")
}

func (r *fileReader) readRows(ctx context.Context, lines io.Reader) error {
	rows := newCSVReader(lines, r.header.separator)
	for ctx.Err() == nil {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return r.errorAt(r.linesAbove+fault.Line, fault.Err)
		}
		if err != nil {
			return fsys.Explain("read", r.summary.name, err)
		}
		line, _ := rows.FieldPos(0)
		if err := r.addRow(cells, r.linesAbove+line); err != nil {
			return r.errorAt(r.linesAbove+line, err)
		}
	}
	return ctx.Err()
}
