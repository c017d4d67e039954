package report

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/capsplit/capsplit/internal/fsys"
)

const (
	// rankingSize is how many rows the top of a ranking has.
	rankingSize = 8
	// runBytes is how much of a whole ranking is sorted in memory at a time.
	runBytes = 8 << 20
)

// A ranking puts shares in order. It keeps the top ones, and with a scratch space all of
// them, in sorted runs that it merges when it is read. So its memory does not grow.
type ranking struct {
	best topN[share]

	// spool holds the runs. It is nil unless the ranking is whole.
	spool *fsys.Spool
	runs  []*io.SectionReader
	// pending has the shares that are in no run yet. They become one at runBytes.
	pending                []share
	pendingBytes, runBytes int
	// err is the first failure to store a run, after which the ranking must not be read.
	err error
}

func newRanking(compare func(a, b *share) int, scratch *fsys.ScratchSpace) *ranking {
	r := &ranking{best: topN[share]{count: rankingSize, compare: compare}, runBytes: runBytes}
	if scratch != nil {
		r.spool = scratch.NewSpool()
	}
	return r
}

// mayKeep reports whether add has any use for a share, which need not have its name yet.
func (r *ranking) mayKeep(s *share) bool {
	return r.spool != nil || !r.best.full || r.best.compare(s, &r.best.values[rankingSize-1]) < 0
}

// add takes a share. If it cannot be stored, err is set.
func (r *ranking) add(s *share) {
	const shareBytes = 48
	r.best.offer(s)
	if r.spool == nil || r.err != nil {
		return
	}
	r.pending = append(r.pending, *s)
	r.pendingBytes += shareBytes + len(s.name)
	if r.pendingBytes >= r.runBytes {
		run := r.sortPending()
		r.runs = append(r.runs, io.NewSectionReader(r.spool, r.spool.Size(), int64(len(run))))
		_, r.err = r.spool.Write(run)
		r.pending, r.pendingBytes = r.pending[:0], 0
	}
}

// sortPending returns the pending shares as a run.
func (r *ranking) sortPending() (run []byte) {
	sort.Slice(r.pending, func(i, j int) bool { return r.best.compare(&r.pending[i], &r.pending[j]) < 0 })
	for i := range r.pending {
		run = r.pending[i].append(run)
	}
	return run
}

// top returns the first shares, in order.
func (r *ranking) top() []share {
	r.best.trim()
	return r.best.values
}

// A runReader is at one share of a run.
type runReader struct {
	share
	rest *bufio.Reader
}

// each calls use with every share of a whole ranking, in order, until that fails.
func (r *ranking) each(use func(*share) error) error {
	// readers has the runs that have not ended, with the one that is next at the end.
	var readers []*runReader
	advance := func(reader *runReader) error {
		switch err := reader.read(reader.rest); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		at, _ := slices.BinarySearchFunc(readers, reader, func(a, b *runReader) int { return r.best.compare(&b.share, &a.share) })
		readers = slices.Insert(readers, at, reader)
		return nil
	}
	err := advance(&runReader{rest: bufio.NewReader(bytes.NewReader(r.sortPending()))})
	for _, run := range r.runs {
		err = cmp.Or(err, advance(&runReader{rest: bufio.NewReader(io.NewSectionReader(run, 0, run.Size()))}))
	}
	for err == nil && len(readers) > 0 {
		next := readers[len(readers)-1]
		readers = readers[:len(readers)-1]
		err = cmp.Or(use(&next.share), advance(next))
	}
	return err
}
