package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/capsplit/capsplit/internal/fsys"
)

// NewJoin begins a dataset of the rows of others, which Find has returned. It must be closed.
func NewJoin(o Options, datasets []Stored) (*Builder, error) {
	content, err := CommonContent(datasets)
	if err != nil {
		return nil, err
	}
	o.Like, err = commonClasses(o.Like, datasets)
	if err != nil {
		return nil, err
	}
	o.Labelling = commonLabelling(datasets)
	b, err := newBuilder(o, content)
	if err == nil {
		b.truth = joinTruthRecords(datasets)
	}
	return b, err
}

// Join adds the rows of some datasets from Interleaved, without their splits, and
// returns the packets of their sessions.
func (b *Builder) Join(ctx context.Context, datasets []Stored) (packets uint64, err error) {
	// waiting has the readers that have a row, with the next of all at the end.
	var waiting []*storedReader
	advance := func(r *storedReader) error {
		hasRow, err := r.next()
		if hasRow {
			at, _ := slices.BinarySearchFunc(waiting, r, func(a, b *storedReader) int { return cmp.Compare(b.order, a.order) })
			waiting = slices.Insert(waiting, at, r)
		}
		return err
	}
	for i := range datasets {
		r := &storedReader{Stored: &datasets[i], paths: Paths(datasets[i].Dir)}
		for kind := range r.files {
			file, err := os.Open(r.paths[kind])
			if err != nil {
				return 0, fsys.Explain("read", r.paths[kind], err)
			}
			defer file.Close()
			r.files[kind] = bufio.NewReaderSize(file, max(blockSize/len(datasets), 4096))
		}
		if err := b.joinHeaders(r); err != nil {
			return 0, err
		}
		if err := advance(r); err != nil {
			return 0, err
		}
		for reason, sessions := range r.LeftOut {
			b.leftOut[reason] += sessions
		}
	}
	for len(waiting) > 0 {
		r := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		count, err := b.joinRow(r)
		if err := cmp.Or(err, b.x.Err(), b.lengths.Err(), ctx.Err(), advance(r)); err != nil {
			return 0, err
		}
		packets += count
	}
	return packets, nil
}

// A storedReader reads the files of a dataset side by side.
type storedReader struct {
	*Stored
	paths [descriptionFile + 1]string
	files [descriptionFile]*bufio.Reader
	// line and order are those of the current row, and taken counts the rows up to it.
	line  []byte
	order uint64
	taken int
}

// next goes to the next row, if there is one.
func (r *storedReader) next() (hasRow bool, err error) {
	if r.taken == r.Rows {
		if _, err := r.files[rowsFile].Peek(1); err == nil {
			return false, notAsWritten(r.paths[rowsFile])
		}
		return false, nil
	}
	r.taken++
	var order []byte
	r.line, order, err = r.readLine()
	if err == nil && r.SharesInputs {
		if r.order, err = strconv.ParseUint(string(order), 10, 64); err != nil {
			err = notAsWritten(r.paths[rowsFile])
		}
	}
	return err == nil, err
}

func (r *storedReader) explain(kind int, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return notAsWritten(r.paths[kind])
	}
	return fsys.Explain("read", r.paths[kind], err)
}

func (r *storedReader) read(kind, size int, use func([]byte)) error {
	return r.explain(kind, eachPiece(r.files[kind], size, use))
}

// readLine returns the next line of rows.csv without its split, and without its order if it has one.
func (r *storedReader) readLine() (line, order []byte, err error) {
	line, err = readLine(r.files[rowsFile])
	line, _ = cutLastCell(line)
	if r.SharesInputs {
		line, order = cutLastCell(line)
	}
	return line, order, r.explain(rowsFile, err)
}

func cutLastCell(line []byte) (rest, cell []byte) {
	comma := bytes.LastIndexByte(line, ',')
	return line[:max(comma, 0)], line[comma+1:]
}

// joinHeaders checks the headers of the arrays and the heading of the table.
func (b *Builder) joinHeaders(r *storedReader) error {
	for kind, row := range [...]rowShape{xFile: b.content.row(), yFile: classRow(), lengthsFile: b.content.lengthsRow()} {
		isValid := false
		if err := r.read(kind, arrayHeaderSize, func(header []byte) { isValid = row.isHeader(header, r.Rows) }); err != nil || !isValid {
			return cmp.Or(err, notAsWritten(r.paths[kind]))
		}
	}
	heading, _, err := r.readLine()
	switch {
	case err != nil:
		return err
	case !bytes.HasPrefix(heading, []byte(usualHeading)) || !bytes.Contains(heading, []byte(",input")):
		return notAsWritten(r.paths[rowsFile])
	case b.heading == "":
		b.heading = string(heading)
		_, err = b.tableWriter.WriteString(b.heading + "\n")
	case b.heading != string(heading):
		err = fmt.Errorf("%s has other columns than the datasets before it; make all with the same --columns", r.paths[rowsFile])
	}
	return err
}

func (b *Builder) joinRow(r *storedReader) (packets uint64, err error) {
	var class int32
	var inX, inLengths int
	isEmpty := true
	err = cmp.Or(
		r.read(yFile, 4, func(piece []byte) { class = int32(binary.LittleEndian.Uint32(piece)) }),
		r.read(xFile, b.content.row().size(), func(piece []byte) {
			b.x.put(b.rows, inX, piece)
			inX += len(piece)
		}),
		r.read(lengthsFile, b.content.lengthsRow().size(), func(piece []byte) {
			b.lengths.put(b.rows, inLengths, piece)
			inLengths += len(piece)
			isEmpty = isEmpty && len(bytes.Trim(piece, "\x00")) == 0
		}),
	)
	if err != nil {
		return 0, err
	}
	var label string
	switch {
	case class >= 0 && int(class) < len(r.Classes):
		label = r.Classes[class]
	case class != noClass || r.Like == "":
		return 0, notAsWritten(r.paths[yFile])
	}
	packets, err = packetsIn(r.line)
	if err != nil {
		return 0, notAsWritten(r.paths[rowsFile])
	}
	b.addRecord(record{class: b.classOf(label), empty: isEmpty})
	_, err = b.tableWriter.Write(append(append(b.tableWriter.AvailableBuffer(), r.line...), '\n'))
	return packets, err
}
