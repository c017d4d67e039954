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

	"github.com/capsplit/capsplit/internal/fsys"
)

// NewJoin begins a dataset of the rows of others, which Find has returned. It must be closed.
func NewJoin(o Options, datasets []Stored) (*Builder, error) {
	return newBuilder(o, datasets[0].Content)
}

// A storedReader reads the files of a dataset side by side.
type storedReader struct {
	*Stored
	paths [descriptionFile + 1]string
	files [descriptionFile]*bufio.Reader
}

// Join adds the rows of a dataset, without their splits, and returns the packets of their sessions.
func (b *Builder) Join(ctx context.Context, s *Stored) (packets uint64, err error) {
	r := storedReader{Stored: s, paths: Paths(s.Dir)}
	for kind := range r.files {
		file, err := os.Open(r.paths[kind])
		if err != nil {
			return 0, fsys.Explain("read", r.paths[kind], err)
		}
		defer file.Close()
		r.files[kind] = bufio.NewReaderSize(file, blockSize)
	}
	for kind, row := range [...]rowShape{xFile: b.content.row(), yFile: classRow(), lengthsFile: b.content.lengthsRow()} {
		isValid := false
		if err := r.read(kind, arrayHeaderSize, func(header []byte) { isValid = row.isHeader(header, s.Rows) }); err != nil || !isValid {
			return 0, cmp.Or(err, notAsWritten(r.paths[kind]))
		}
	}
	if err := b.joinHeading(&r); err != nil {
		return 0, err
	}
	for range s.Rows {
		count, err := b.joinRow(&r)
		err = cmp.Or(err, b.x.Err(), b.lengths.Err(), ctx.Err())
		if err != nil {
			return 0, err
		}
		packets += count
	}
	if r.files[rowsFile].Buffered() > 0 {
		return 0, notAsWritten(r.paths[rowsFile])
	}
	for reason, sessions := range s.LeftOut {
		b.leftOut[reason] += sessions
	}
	return packets, nil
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

// line returns the next line of rows.csv, without its last cell, which is the split.
func (r *storedReader) line() ([]byte, error) {
	line, err := readLine(r.files[rowsFile])
	return line[:max(bytes.LastIndexByte(line, ','), 0)], r.explain(rowsFile, err)
}

func (b *Builder) joinHeading(r *storedReader) error {
	heading, err := r.line()
	switch {
	case err != nil:
		return err
	case !bytes.HasPrefix(heading, []byte("id,proto,client,client_port,server,")) || !bytes.Contains(heading, []byte(",input")):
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
	var class uint32
	var inX, inLengths int
	isEmpty := true
	err = cmp.Or(
		r.read(yFile, 4, func(piece []byte) { class = binary.LittleEndian.Uint32(piece) }),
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
	if uint64(class) >= uint64(len(r.Classes)) {
		return 0, notAsWritten(r.paths[yFile])
	}
	line, err := r.line()
	if err != nil {
		return 0, err
	}
	packets, err = packetsIn(line)
	if err != nil {
		return 0, notAsWritten(r.paths[rowsFile])
	}
	b.add(r.Classes[class], isEmpty)
	_, err = b.tableWriter.Write(append(append(b.tableWriter.AvailableBuffer(), line...), '\n'))
	return packets, err
}
