package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// A writerTracker gives a writer the session marks of its entries. If the run has no
// tracker, the writer makes one of its own for its buckets.
type writerTracker struct {
	tracker *session.Tracker
	shared  bool
	marks   []session.Mark
	own     session.Batch
}

// UseTracker implements split.TrackedSink.
func (t *writerTracker) UseTracker(tracker *session.Tracker) { t.tracker, t.shared = tracker, true }

// marksOf returns a mark for each of some entries of a batch, valid until the next call.
func (t *writerTracker) marksOf(batch *session.Batch, entries []*session.Entry) []session.Mark {
	if !t.shared {
		return t.trackAlone(batch, entries)
	}
	t.marks = t.marks[:0]
	for i, mark := range t.tracker.Marks(batch) {
		if next := len(t.marks); next < len(entries) && entries[next] == &batch.Entries[i] {
			t.marks = append(t.marks, mark)
		}
	}
	return t.marks
}

func (t *writerTracker) trackAlone(batch *session.Batch, entries []*session.Entry) []session.Mark {
	if t.tracker == nil {
		t.tracker = session.New(session.Options{Threads: 1})
	}
	t.own.Packets = batch.Packets
	t.own.Layers = batch.Layers
	t.own.Entries = t.own.Entries[:0]
	for _, entry := range entries {
		t.own.Entries = append(t.own.Entries, *entry)
	}
	t.tracker.Apply(&t.own)
	return t.tracker.Marks(&t.own)
}
