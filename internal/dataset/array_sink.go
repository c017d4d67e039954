package dataset

import (
	"github.com/capsplit/capsplit/split/session"
)

// An ArraySink writes a split as one array of uint8, with a row for each bucket, in
// order of first packet. It copies what it needs from a batch.
type ArraySink struct {
	layout  byteLayout
	out     *arrayWriter
	tracker *session.Tracker
	// fills is indexed by a row's number.
	fills session.Column[rowFill]
	rows  int
}

// NewArraySink returns a sink that writes to file, which the caller closes.
func NewArraySink(file ArrayFile, o ArrayOptions) (*ArraySink, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	layout := byteLayout{ArrayOptions: o}
	return &ArraySink{layout: layout, out: newArrayWriter(file, layout.shape()), tracker: session.New(session.Options{Threads: 1})}, nil
}

// A TrackedArraySink is an ArraySink that takes its rows' numbers from the run's tracker, if there is one.
type TrackedArraySink struct{ *ArraySink }

// UseTracker implements split.TrackedSink.
func (s TrackedArraySink) UseTracker(tracker *session.Tracker) { s.tracker = tracker }

// Write adds the batch's packets to their rows.
func (s *ArraySink) Write(batch *session.Batch) error {
	batch = s.tracker.Follow(batch)
	for _, mark := range s.tracker.Marks(batch) {
		s.rows = max(s.rows, int(mark.Number)+1)
		if fill := s.fills.At(session.Row(mark.Number)); !s.layout.isFull(*fill) {
			s.layout.add(s.out, int(mark.Number), fill, batch.Packets[mark.Packet].Frame(), &batch.Layers[mark.Packet])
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
	_, err := s.out.file.WriteAt(s.layout.shape().header(s.rows), 0)
	return err
}
