package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/capsplit/capsplit/internal/report"
)

// blockSize is how much of a file is read or written at once.
const blockSize = 256 << 10

func (b *Builder) describe(leaks *Leaks) Description {
	d := Description{
		Version: report.Version(), Command: append([]string{}, b.options.Command...), Content: b.content, Leaks: leaks, LeftOut: b.leftOut,
		RowsByClass: map[string]int{}, RowsBySplit: map[string]map[string]int{},
	}
	if shard := b.options.Shard; shard.Count > 0 {
		d.Shard, d.Shards = &shard.Index, shard.Count
	}
	held := make([][test + 1]int, len(b.labels))
	var fates [fateCount]uint64
	for row := range b.rows {
		r := b.record(row)
		fates[r.fate]++
		if r.fate.isKept() {
			held[r.class][r.fate]++
		}
		if r.fate.isKept() && r.empty {
			d.EmptyRows++
		}
	}
	for why := unlabelled; why < fateCount; why++ {
		d.LeftOut[why.String()] += fates[why]
	}
	for split := train; split <= test && leaks != nil; split++ {
		d.RowsBySplit[split.String()] = map[string]int{}
	}
	for class, rows := range b.classSizes() {
		if rows == 0 {
			continue
		}
		d.Rows, d.RowsByClass[b.labels[class]] = d.Rows+rows, rows
		for split := train; split <= test && leaks != nil; split++ {
			d.RowsBySplit[split.String()][b.labels[class]] = held[class][split]
		}
	}
	d.Classes = append([]string{}, slices.Sorted(maps.Keys(d.RowsByClass))...)
	return d
}

// write completes the arrays and the table, and returns the packets of the kept rows.
func (b *Builder) write(ctx context.Context, d *Description) (packets uint64, err error) {
	parts, x, lengths := &b.out.parts, b.content.row(), b.content.lengthsRow()
	if err := b.closeGaps(ctx, parts[xFile], x); err != nil {
		return 0, err
	}
	if err := b.closeGaps(ctx, parts[lengthsFile], lengths); err != nil {
		return 0, err
	}
	if packets, err = b.writeTable(ctx, parts[rowsFile]); err != nil {
		return 0, err
	}
	if err := cmp.Or(b.writeClasses(parts[yFile], d.Classes), ctx.Err()); err != nil {
		return 0, err
	}
	// An array without its header does not load, so the headers come last.
	for name, row := range [...]RowShape{xFile: x, yFile: classRow(), lengthsFile: lengths} {
		if _, err := parts[name].WriteAt(row.Header(d.Rows), 0); err != nil {
			return 0, err
		}
	}
	return packets, nil
}

func classRow() RowShape { return RowShape{Type: Int32} }

// closeGaps moves the kept rows of an array up, over those that are left out.
func (b *Builder) closeGaps(ctx context.Context, file part, shape RowShape) error {
	row := 0
	for row < b.rows && b.record(row).fate.isKept() {
		row++
	}
	// Writing never overtakes reading, since it begins at a row that is dropped.
	in := bufio.NewReaderSize(io.NewSectionReader(file, shape.Offset(row), shape.Offset(b.rows)-shape.Offset(row)), blockSize)
	out, kept := bufio.NewWriterSize(io.NewOffsetWriter(file, shape.Offset(row)), blockSize), row
	for ; row < b.rows; row++ {
		isKept := b.record(row).fate.isKept()
		err := eachPiece(in, shape.Size(), func(piece []byte) {
			if isKept {
				_, _ = out.Write(piece) // Flush returns the error
			}
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if isKept {
			kept++
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Truncate(shape.Offset(kept))
}

// eachPiece hands on the next bytes of a reader, in pieces that are valid only during the call.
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

func (b *Builder) writeClasses(file part, sorted []string) error {
	places := make([]int, len(b.labels))
	for class, label := range b.labels {
		places[class], _ = slices.BinarySearch(sorted, label)
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, arrayHeaderSize), blockSize)
	for _, r := range b.kept {
		_, _ = out.Write(binary.LittleEndian.AppendUint32(out.AvailableBuffer(), uint32(places[r.class]))) // Flush returns the error
	}
	return out.Flush()
}

func (b *Builder) readTable() *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(explained{b.table.File}, 0, math.MaxInt64), blockSize)
}

// readLine returns the next line without its end, valid until the next read. No cell of a table holds a line's end.
func readLine(in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		var rest []byte
		line = bytes.Clone(line)
		rest, err = in.ReadBytes('\n')
		line = append(line, rest...)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return bytes.TrimRight(line, "\r\n"), err
}

// packetsIn reads a line's count of packets. No cell before it needs quotes.
func packetsIn(line []byte) (uint64, error) {
	for range packetsColumn {
		_, line, _ = bytes.Cut(line, []byte{','})
	}
	cell, _, _ := bytes.Cut(line, []byte{','})
	return strconv.ParseUint(string(cell), 10, 64)
}

func (b *Builder) writeTable(ctx context.Context, file part) (packets uint64, err error) {
	in, out := b.readTable(), bufio.NewWriterSize(io.NewOffsetWriter(file, 0), blockSize)
	add := func(line []byte, split string) {
		_, _ = out.Write(append(append(append(append(out.AvailableBuffer(), line...), ','), split...), '\n')) // Flush returns the error
	}
	heading, err := readLine(in)
	if err != nil {
		return 0, err
	}
	add(heading, "split")
	for row := range b.rows {
		r := b.record(row)
		if r.fate == unlabelled {
			continue
		}
		line, err := readLine(in)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		if r.fate.isKept() {
			count, _ := packetsIn(line) // the line was made here, or checked by a join
			packets += count
			add(line, r.fate.String())
		}
	}
	return packets, out.Flush()
}
