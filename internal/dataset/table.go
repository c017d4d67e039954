package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
)

// The table is rows.csv. report.Writer has quoted its cells and escaped any line
// break in them, so its lines are copied as they are, and only the split is added, after
// the order if shards share their inputs.

// usualHeading has list's default columns, which never change.
const usualHeading = "id,proto,client,client_port,server,server_port,first,last,packets,bytes," +
	"client_packets,client_bytes,server_packets,server_bytes,tcp_flags,community_id,"

// These are indexes among them.
const (
	protocolColumn   = 1
	clientColumn     = 2
	clientPortColumn = 3
	serverColumn     = 4
	serverPortColumn = 5
	firstColumn      = 6
	lastColumn       = 7
	packetsColumn    = 8
	flagsColumn      = 14
)

// readTable returns a reader of the scratch table.
func (b *Builder) readTable() *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(b.table, 0, b.table.Size()), blockSize)
}

// readLine returns the next line without its end, valid until the next read.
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

// writeTable writes the lines of the kept rows, and returns the packets of their sessions.
func (b *Builder) writeTable(ctx context.Context, file partFile) (packets uint64, err error) {
	in := b.readTable()
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, 0), blockSize)
	add := func(line []byte, order, split string) {
		whole := append(out.AvailableBuffer(), line...)
		if b.options.SharesInputs {
			whole = append(append(whole, ','), order...)
		}
		whole = append(append(whole, ','), split...)
		_, _ = out.Write(append(whole, '\n')) // Flush returns the error
	}
	heading, err := readLine(in)
	if err != nil {
		return 0, err
	}
	add(heading, "order", "split")
	for row := range b.rows {
		r := b.record(row)
		if !r.outcome.hasLine() {
			continue
		}
		line, err := readLine(in)
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return 0, err
		}
		if r.outcome.isKept() {
			count, _ := packetsIn(line) // the line was made here, or checked by a join
			packets += count
			add(line, b.orderOf(row), r.outcome.String())
		}
	}
	return packets, out.Flush()
}
