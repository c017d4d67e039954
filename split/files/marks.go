package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// A laneTracker gives a lane the tracker's marks for its entries. In a run without a
// tracker, the lane has one of its own for its share of the buckets.
type laneTracker struct {
	tracker *session.Tracker
	shared  bool
	marks   []session.Mark
	share   session.Batch
}

// UseTracker implements split.TrackedSink.
func (t *laneTracker) UseTracker(tracker *session.Tracker) { t.tracker, t.shared = tracker, true }

// marksOf returns a mark for each of some entries of a window, valid until the next call.
func (t *laneTracker) marksOf(w *session.Batch, entries []*session.Entry) []session.Mark {
	if !t.shared {
		return t.trackAlone(w, entries)
	}
	t.marks = t.marks[:0]
	for i, mark := range t.tracker.Marks(w) {
		if next := len(t.marks); next < len(entries) && entries[next] == &w.Entries[i] {
			t.marks = append(t.marks, mark)
		}
	}
	return t.marks
}

func (t *laneTracker) trackAlone(w *session.Batch, entries []*session.Entry) []session.Mark {
	if t.tracker == nil {
		t.tracker = session.New(session.Options{Threads: 1})
	}
	t.share.Packets, t.share.Layers, t.share.Entries = w.Packets, w.Layers, t.share.Entries[:0]
	for _, entry := range entries {
		t.share.Entries = append(t.share.Entries, *entry)
	}
	t.tracker.Apply(&t.share)
	return t.tracker.Marks(&t.share)
}
