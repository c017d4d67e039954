package session

// An Analyser learns something about the sessions of one shard, and keeps it in
// columns of its own. Its methods are called one at a time.
type Analyser interface {
	// Analyse is called for every batch, in order, with the marks of the analyser's
	// shard. The batch is read-only, and nothing may point into it afterwards.
	Analyse(b *Batch, marks []Mark) error
}

// A FinishingAnalyser also has work to do at the end of the capture.
type FinishingAnalyser interface {
	Analyser
	// Finish is called after the last batch, before any sink finishes.
	Finish() error
}

// An Analysis is the step that runs analysers. It may stand anywhere after its
// tracker, as long as no step between them moves entries or packets.
type Analysis struct {
	tracker *Tracker
	shards  []analysisShard
}

type analysisShard struct {
	analysers []Analyser
	marks     []Mark
	// err is the first failure, after which no analyser of the shard is called.
	err error
	_   [64]byte // keeps the next shard off this one's cache lines
}

// NewAnalysis returns a step without analysers.
func NewAnalysis(t *Tracker) *Analysis {
	return &Analysis{tracker: t, shards: make([]analysisShard, t.Shards())}
}

// Attach builds an analyser for each shard, and returns them indexed by Ref.Shard.
func Attach[A Analyser](a *Analysis, build func() A) []A {
	built := make([]A, len(a.shards))
	for i := range built {
		built[i] = build()
		a.shards[i].analysers = append(a.shards[i].analysers, built[i])
	}
	return built
}

// Tracker returns the tracker whose sessions are analysed.
func (a *Analysis) Tracker() *Tracker { return a.tracker }

// IsEmpty reports whether there is no analyser, so that the step can be left out.
func (a *Analysis) IsEmpty() bool { return len(a.shards[0].analysers) == 0 }

// Shards returns the number of shards.
func (a *Analysis) Shards() int { return len(a.shards) }

// Partition has nothing to do, since the marks name their shards.
func (*Analysis) Partition(*Batch) {}

// ApplyShard shows a batch to one shard's analysers.
func (a *Analysis) ApplyShard(number int, b *Batch) error {
	s, marks := &a.shards[number], a.tracker.Marks(b)
	if len(a.shards) > 1 {
		s.marks = AppendMarksOf(s.marks[:0], marks, uint8(number))
		marks = s.marks
	}
	for _, analyser := range s.analysers {
		if s.err == nil {
			s.err = analyser.Analyse(b, marks)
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

// Gather has nothing to do, since analysers change no batch.
func (*Analysis) Gather(*Batch) {}

// Apply runs every shard on the caller's goroutine. A failure is reported by Finish.
func (a *Analysis) Apply(b *Batch) {
	for i := range a.shards {
		_ = a.ApplyShard(i, b)
	}
}

// Finish tells the analysers that the capture has ended, and returns the first failure.
func (a *Analysis) Finish() error {
	for i := range a.shards {
		if err := a.shards[i].finish(); err != nil {
			return err
		}
	}
	return nil
}

func (s *analysisShard) finish() error {
	for _, analyser := range s.analysers {
		if finishing, ok := analyser.(FinishingAnalyser); ok && s.err == nil {
			s.err = finishing.Finish()
		}
	}
	return s.err
}
