package session

import (
	"cmp"
)

// An Analyser learns something about the sessions of one shard, and keeps it in
// columns of its own. Its methods are called one at a time.
type Analyser interface {
	// Analyse is called for every window, in order, with the marks of the
	// analyser's shard. The window is read-only, and nothing may point into it afterwards.
	Analyse(w *Batch, marks []Mark) error
	// Finish is called after the last window, before any sink finishes.
	Finish() error
}

// An Analysis is the step that runs analysers. It stands anywhere after its
// tracker, as long as no step between them moves entries or packets.
type Analysis struct {
	tracker *Tracker
	shards  []analysers
}

type analysers struct {
	list  []Analyser
	marks []Mark
	err   error
	_     [64]byte // keeps the next shard off this one's cache lines
}

// NewAnalysis returns a step without analysers.
func NewAnalysis(t *Tracker) *Analysis {
	return &Analysis{tracker: t, shards: make([]analysers, t.Shards())}
}

// Attach adds an analyser to each shard, and returns them in order of Ref.Shard.
func Attach[A Analyser](a *Analysis, build func() A) []A {
	built := make([]A, len(a.shards))
	for i := range built {
		built[i] = build()
		a.shards[i].list = append(a.shards[i].list, built[i])
	}
	return built
}

// Tracker returns the tracker whose sessions are analysed.
func (a *Analysis) Tracker() *Tracker { return a.tracker }

// IsEmpty reports whether there is no analyser, so that the step can be left out.
func (a *Analysis) IsEmpty() bool { return len(a.shards[0].list) == 0 }

// Shards returns the number of shards.
func (a *Analysis) Shards() int { return len(a.shards) }

// Deal has nothing to do, since the marks name their shards.
func (*Analysis) Deal(*Batch) {}

// ApplyShard shows a window to one shard's analysers.
func (a *Analysis) ApplyShard(number int, w *Batch) error {
	s, marks := &a.shards[number], a.tracker.Marks(w)
	if len(a.shards) > 1 {
		s.marks = AppendMarksOf(s.marks[:0], marks, uint8(number))
		marks = s.marks
	}
	for _, analyser := range s.list {
		if s.err == nil {
			s.err = analyser.Analyse(w, marks)
		}
	}
	return s.err
}

// AppendMarksOf appends the marks of one shard.
func AppendMarksOf(dst, marks []Mark, shard uint8) []Mark {
	count := len(dst)
	dst = append(dst, make([]Mark, len(marks))...)
	for i := range marks {
		// Copying every mark is cheaper than a branch that cannot be predicted.
		dst[count] = marks[i]
		if marks[i].Shard == shard {
			count++
		}
	}
	return dst[:count]
}

// Gather has nothing to do, since analysers change no window.
func (*Analysis) Gather(*Batch) {}

// Apply runs every shard on the caller's goroutine. Finish reports a failure.
func (a *Analysis) Apply(w *Batch) {
	for i := range a.shards {
		_ = a.ApplyShard(i, w)
	}
}

// Finish tells the analysers that the capture has ended.
func (a *Analysis) Finish() (err error) {
	for i := range a.shards {
		err = cmp.Or(err, a.shards[i].err)
		for _, analyser := range a.shards[i].list {
			if err == nil {
				err = analyser.Finish()
			}
		}
	}
	return err
}
