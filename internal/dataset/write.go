package dataset

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// blockSize is how much of a file is read or written at once.
const blockSize = 256 << 10

// write completes the arrays and the table, and returns the packets of the kept rows.
func (b *Builder) write(ctx context.Context, d *Description) (packets uint64, err error) {
	parts := &b.out.parts
	x, lengths := b.content.row(), b.content.lengthsRow()
	if err := b.closeGaps(ctx, parts[xFile], x); err != nil {
		return 0, err
	}
	if err := b.closeGaps(ctx, parts[lengthsFile], lengths); err != nil {
		return 0, err
	}
	packets, err = b.writeTable(ctx, parts[rowsFile])
	if err != nil {
		return 0, err
	}
	if err := cmp.Or(b.writeClasses(parts[yFile], d.Classes), ctx.Err()); err != nil {
		return 0, err
	}
	// An array without its header does not load, so the headers come last.
	for name, row := range [...]rowShape{xFile: x, yFile: classRow(), lengthsFile: lengths} {
		if _, err := parts[name].WriteAt(row.header(d.Rows), 0); err != nil {
			return 0, err
		}
	}
	return packets, nil
}

// classRow is the shape of a row of y.npy.
func classRow() rowShape { return rowShape{Type: int32Type} }

// closeGaps moves the kept rows of an array up, over those that are left out.
func (b *Builder) closeGaps(ctx context.Context, file partFile, shape rowShape) error {
	row := 0
	for row < b.rows && b.record(row).outcome.isKept() {
		row++
	}
	// Writing never overtakes reading, since it begins at a row that is dropped.
	in := bufio.NewReaderSize(io.NewSectionReader(file, shape.offset(row), shape.offset(b.rows)-shape.offset(row)), blockSize)
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, shape.offset(row)), blockSize)
	kept := row
	for ; row < b.rows; row++ {
		isKept := b.record(row).outcome.isKept()
		err := eachPiece(in, shape.size(), func(piece []byte) {
			if isKept {
				_, _ = out.Write(piece) // Flush returns the error
			}
		})
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		if isKept {
			kept++
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Truncate(shape.offset(kept))
}

// eachPiece calls use with the next size bytes of a reader, in pieces that are valid only during the call.
func eachPiece(in *bufio.Reader, size int, use func([]byte)) error {
	for size > 0 {
		piece, err := in.Peek(min(size, in.Size()))
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
		use(piece)
		_, _ = in.Discard(len(piece)) // it is in the buffer
		size -= len(piece)
	}
	return nil
}

// writeClasses writes y.npy: the index of each row's label among the sorted ones.
func (b *Builder) writeClasses(file partFile, sorted []string) error {
	indexes := make([]int, len(b.labels))
	for class, label := range b.labels {
		index, found := slices.BinarySearch(sorted, label)
		if !found {
			index = noClass
		}
		indexes[class] = index
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, arrayHeaderSize), blockSize)
	for _, r := range b.kept {
		_, _ = out.Write(binary.LittleEndian.AppendUint32(out.AvailableBuffer(), uint32(indexes[r.class]))) // Flush returns the error
	}
	return out.Flush()
}
