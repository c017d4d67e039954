package dataset

import (
	"errors"
	"io"
	"math"

	"github.com/capsplit/capsplit/split/session"
)

// This file writes NumPy arrays whose rows fill in any order. Its Sink writes a
// split as one array of uint8, with a row for each bucket, in order of first packet.
//
// The file is in the NPY format, version 1.0:
//
//	\x93NUMPY 1 0 | header length | {'descr': '|u1', ... 'shape': (rows, ...)} | row 0 | row 1 | ...
//
// The header is written last, so an unfinished array does not load. A Sink is
// for one goroutine, and copies what it needs from a window.

// A ArrayFile is where an array goes. It must be empty at first, and read as zeros
// where it has not been written, as an *os.File does.
type ArrayFile interface {
	io.ReaderAt
	io.WriterAt
}

// ArrayOptions give the shape of a row, which is padded with zeros.
//
// With Bytes, the array is rows × Bytes: packets are joined, and the other two
// limits apply if they are not 0. Without it, the array is rows × Packets ×
// PacketBytes, and each packet has a slot, even one with nothing at this layer.
type ArrayOptions struct {
	Bytes       uint64
	Packets     uint64
	PacketBytes uint64
	Layer       Layer
}

// Check returns an error if the options describe no row.
func (o ArrayOptions) Check() error {
	const widest = math.MaxInt32
	switch {
	case o.Bytes == 0 && (o.Packets == 0 || o.PacketBytes == 0):
		return errors.New("an array needs a row size: a number of bytes, or a number of packets and a length for each")
	case o.Bytes > widest || o.Bytes == 0 && o.Packets > widest/o.PacketBytes:
		return errors.New("a row of an array must be under 2 GiB")
	}
	return nil
}

// A ArraySink writes one array.
type ArraySink struct {
	_       [0]func() // not comparable, as it was released
	layout  Layout
	out     *ArrayWriter
	tracker *session.Tracker
	// fills is indexed by a row's number.
	fills session.Column[Fill]
	rows  int
}

// NewArraySink returns a sink that writes to file, which the caller closes.
func NewArraySink(file ArrayFile, o ArrayOptions) (*ArraySink, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	layout := Layout{ArrayOptions: o}
	return &ArraySink{layout: layout, out: NewArrayWriter(file, layout.Row()), tracker: session.New(session.Options{Threads: 1})}, nil
}

// A TrackedArraySink is a Sink that takes its rows' numbers from the run's tracker, if there is one.
type TrackedArraySink struct{ *ArraySink }

// UseTracker implements split.TrackedSink.
func (s TrackedArraySink) UseTracker(tracker *session.Tracker) { s.tracker = tracker }

// Write adds the window's packets to their rows.
func (s *ArraySink) Write(window *session.Batch) error {
	window = s.tracker.Follow(window)
	for _, mark := range s.tracker.Marks(window) {
		s.rows = max(s.rows, int(mark.Number)+1)
		if fill := s.fills.At(session.Row(mark.Number)); !s.layout.IsFull(*fill) {
			s.layout.Add(s.out, int(mark.Number), fill, window.Packets[mark.Packet].Frame(), &window.Layers[mark.Packet])
		}
	}
	return s.out.Err()
}

// Flush does nothing: an array is of no use before it is finished.
func (s *ArraySink) Flush() error { return nil }

// Finish writes what is left, and then the header.
func (s *ArraySink) Finish() error {
	if err := s.out.Flush(s.rows); err != nil {
		return err
	}
	_, err := s.out.file.WriteAt(s.layout.Row().Header(s.rows), 0)
	return err
}
