// Package npy writes a split as one NumPy array of uint8, with a row for each
// bucket, in order of first packet.
//
// The file is in the NPY format, version 1.0:
//
//	\x93NUMPY 1 0 | header length | {'descr': '|u1', ... 'shape': (rows, ...)} | row 0 | row 1 | ...
//
// The header is written last, so an unfinished array does not load. A Sink is
// for one goroutine, and copies what it needs from a window.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/table"
)

// headerSize leaves room for any shape, and aligns the data as NumPy does.
const headerSize = 128

// A File is where an array goes. It must be empty at first, and read as zeros
// where it has not been written, as an *os.File does.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// Options give the shape of a row, which is padded with zeros.
//
// With Bytes, the array is rows × Bytes: packets are joined, and the other two
// limits apply if they are not 0. Without it, the array is rows × Packets ×
// PacketBytes, and each packet has a slot, even one with nothing at this layer.
type Options struct {
	Bytes       uint64
	Packets     uint64
	PacketBytes uint64
	Layer       Layer
}

// Check returns an error if the options describe no row.
func (o Options) Check() error {
	const widest = math.MaxInt32
	switch {
	case o.Bytes == 0 && (o.Packets == 0 || o.PacketBytes == 0):
		return errors.New("an array needs a row size: a number of bytes, or a number of packets and a length for each")
	case o.Bytes > widest || o.Bytes == 0 && o.Packets > widest/o.PacketBytes:
		return errors.New("a row of an array must be under 2 GiB")
	}
	return nil
}

// A Sink writes one array.
type Sink struct {
	options Options
	width   uint32
	rows    table.Table[bucket.Key, row] // a row's number is its ID
	out     patchwork
}

// row says how much of a row is used.
type row struct {
	packets uint64
	bytes   uint32
}

// NewSink returns a sink that writes to file, which the caller closes.
func NewSink(file File, o Options) (*Sink, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	width := o.Bytes
	if width == 0 {
		width = o.Packets * o.PacketBytes
	}
	return &Sink{options: o, width: uint32(width), out: patchwork{file: file, budget: patchBudget}}, nil
}

// Write adds the window's packets to their rows.
func (s *Sink) Write(window *bucket.Window) error {
	o := &s.options
	for i := range window.Entries {
		entry := &window.Entries[i]
		id, _ := s.rows.Insert(&entry.Key, entry.Hash)
		row := s.rows.Value(id)
		if row.bytes == s.width || o.Packets > 0 && row.packets == o.Packets {
			continue
		}
		room := uint64(s.width - row.bytes)
		if o.PacketBytes > 0 {
			room = min(room, o.PacketBytes)
		}
		data := o.Layer.of(window.Packets[entry.Index].Frame(), &window.Layers[entry.Index])
		data = data[:min(uint64(len(data)), room)]
		if err := s.out.put(s.rowOffset(int64(id))+int64(row.bytes), data); err != nil {
			return err
		}
		row.packets++
		if o.Bytes > 0 {
			row.bytes += uint32(len(data))
		} else {
			row.bytes += uint32(room)
		}
	}
	return nil
}

// Flush does nothing: an array is of no use before it is finished.
func (s *Sink) Flush() error { return nil }

// Finish writes what is left, and then the header.
func (s *Sink) Finish() error {
	if err := s.out.finish(s.rowOffset(int64(s.rows.Len()))); err != nil {
		return err
	}
	_, err := s.out.file.WriteAt(s.header(), 0)
	return err
}

func (s *Sink) rowOffset(row int64) int64 { return headerSize + row*int64(s.width) }

func (s *Sink) header() []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textSize = headerSize - len(magic) - 2
	shape := fmt.Sprintf("%d, %d", s.rows.Len(), s.width)
	if s.options.Bytes == 0 {
		shape = fmt.Sprintf("%d, %d, %d", s.rows.Len(), s.options.Packets, s.options.PacketBytes)
	}
	header := binary.LittleEndian.AppendUint16([]byte(magic), uint16(textSize))
	return fmt.Appendf(header, "%-*s\n", textSize-1, "{'descr': '|u1', 'fortran_order': False, 'shape': ("+shape+"), }")
}
