package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/session"
)

// A Batch is several sets that one run writes under one directory. Their claims
// cost no system call: each directory is opened once, and has one marker that
// lists those of its sets. A set gets a marker of its own only if it fails.
type Batch struct {
	// input tells this batch from others in the directory, and markerName is made from it.
	input, markerName string
	top               *place
	places            []*place

	mu sync.Mutex
	// unchecked are the records that still list their files, listed in all.
	unchecked []*record
	listed    int
}

// maxBatchListed bounds the names that a batch keeps until its end.
const maxBatchListed = 1 << 17

// A place is one directory of a batch.
type place struct {
	batch *Batch
	// like is a set that has the directory as its Path.
	like *Set
	sets []*Set

	mu     sync.Mutex
	marker *marker
	dir    fsys.Dir
	// waiting counts the sets that have not had their turn.
	waiting int
	records []*record
	// unmarked is set if a set failed, and could not be given its own marker.
	unmarked bool
	// vanished is set if the marker was removed, and err if giving it up failed.
	vanished, err error
}

// NewBatch joins sets that have the same Dir. The input tells them from other batches there.
func NewBatch(sets []*Set, input string, shard session.Shard) *Batch {
	family := fmt.Sprintf("%s/%s%s/%d/%d", input, sets[0].Group.Name(), sets[0].Format.extension(), shard.Index, shard.Count)
	b := &Batch{input: input, markerName: markerStem(family)}
	// The top marker stands until the end, since no other does between one directory and the next.
	b.top = &place{batch: b, like: &Set{Dir: sets[0].Dir, Readers: sets[0].Readers}, waiting: 1}
	b.places = []*place{b.top}
	byPath := map[string]*place{b.top.like.Path(): b.top}
	for _, set := range sets {
		path := set.Path()
		set.place = byPath[path]
		if set.place == nil {
			set.place = &place{batch: b, like: set}
			byPath[path], b.places = set.place, append(b.places, set.place)
		}
		set.place.sets = append(set.place.sets, set)
		set.place.waiting++
	}
	return b
}

// Unfinished reports whether a run that did not finish has left the batch's marker.
func (b *Batch) Unfinished() bool {
	path := filepath.Join(b.top.like.Dir, b.markerName)
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	live, _, _ := inspectMarker(path)
	return !live
}

// Claim creates the directory and raises the marker. It follows Survey.
func (b *Batch) Claim(ctx context.Context) error {
	_, err := b.top.enter(ctx)
	return err
}

// enter occupies the directory, unless that has been done.
func (p *place) enter(ctx context.Context) (fsys.Dir, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.marker != nil {
		return p.dir, nil
	}
	path := p.like.Path()
	if err := p.like.makeDirectory(); err != nil {
		return nil, err
	}
	m, dir, err := occupy(path, p.batch.markerName, p.batch.input)
	if err != nil {
		return nil, err
	}
	inherited := listedIn(m.file)
	if err = p.announce(m, inherited); err == nil {
		err = p.checkAlone(ctx)
	}
	if err != nil {
		_ = m.list(p.batch.input, inherited) // the first error is the one to report
		return nil, errors.Join(err, dir.Close(), m.lower(!m.inherited))
	}
	p.marker, p.dir = m, dir
	return dir, nil
}

// announce lists the sets in the marker. Those that a killed run had listed get their own.
func (p *place) announce(m *marker, inherited []string) error {
	names, own := make([]string, len(p.sets)), map[string]bool{}
	for i, set := range p.sets {
		names[i] = set.markerName()
		if len(inherited) > 0 {
			own[names[i]] = true
		}
	}
	var err error
	for _, name := range inherited {
		if err == nil && !own[name] {
			err = leaveMarker(filepath.Join(p.like.Path(), name), "a run that was killed")
		}
	}
	if err == nil {
		err = m.list(p.batch.input, names)
	}
	return fsys.Explain("write in", p.like.Path(), err)
}

// checkAlone looks for a run that has begun since the survey. Its marker has
// another name, so the lock does not tell.
func (p *place) checkAlone(ctx context.Context) error {
	if len(p.sets) == 0 {
		return nil
	}
	var busy error
	_, err := scan(ctx, p.sets, nil, func(set *Set, m sightedMarker) {
		if m.live {
			busy = busyError(set.Path(), set.Prefix)
		}
	}, p.batch.markerName)
	if err != nil {
		return err
	}
	return busy
}

// leave ends a set's claim.
func (p *place) leave(r *record, finished bool) {
	p.mu.Lock()
	p.records = append(p.records, r)
	p.unmarked = !finished && !markUnfinished(r.set) || p.unmarked
	p.mu.Unlock()

	b := p.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unchecked = append(b.unchecked, r)
	for _, ledger := range r.ledgers {
		b.listed += len(ledger.Listed)
	}
	if b.listed > maxBatchListed {
		checkSizes(b.unchecked)
		for _, checked := range b.unchecked {
			for _, ledger := range checked.ledgers {
				ledger.Listed = nil
			}
		}
		b.unchecked, b.listed = nil, 0
	}
}

func markUnfinished(set *Set) bool {
	return leaveMarker(filepath.Join(set.Path(), set.markerName()), set.Prefix) == nil
}

// EndTurn says that a set will not be claimed again, so that its directory can
// be given up once all sets there have had their turn.
func (s *Set) EndTurn() {
	p := s.place
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting--
	if p.waiting == 0 {
		p.vacate(true)
	}
}

// vacate gives up the directory. If the marker stays, it no longer stands for the sets.
func (p *place) vacate(finished bool) {
	if p.marker == nil {
		return
	}
	p.checkMarker()
	if !finished && !p.unmarked {
		_ = p.marker.list(p.batch.input, nil) // a longer list only errs on the safe side
	}
	p.err = errors.Join(fsys.Explain("close", p.like.Path(), p.dir.Close()), p.marker.lower(finished && !p.unmarked && p.vanished == nil))
	p.marker = nil
}

func (p *place) checkMarker() {
	if p.marker != nil && p.vanished == nil {
		p.vanished = p.marker.check()
	}
}

// Release audits the sets and ends the claim, if there is one. The marker is
// removed only if every set has had its turn, and its files are still there. It
// returns the sets whose files are not.
func (b *Batch) Release(finished bool) (lost []*Set, err error) {
	checkSizes(b.unchecked)
	var first error
	for _, p := range b.places {
		p.checkMarker()
		if len(p.records) > 0 {
			checkListing(p.records)
		}
		for _, r := range p.records {
			if fault := cmp.Or(r.err, p.vanished); fault != nil {
				lost, first = append(lost, r.set), cmp.Or(first, fault)
				p.unmarked = !markUnfinished(r.set) || p.unmarked
			}
		}
		first = cmp.Or(first, p.vanished)
	}
	for _, p := range b.places {
		p.vacate(p != b.top || finished && first == nil)
		err = errors.Join(err, p.err)
	}
	return lost, errors.Join(first, err)
}
