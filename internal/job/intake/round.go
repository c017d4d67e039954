package intake

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A Round is inputs that are merged and recorded together.
type Round struct {
	intake *Intake
	inputs []*open.Input
	// files has an element for each input, which is nil for a stream.
	files []*file

	// read has the places of the packets that are on their way to Apply, and kept
	// those of the packets that are on their way into archives.
	read, kept queue
	places     []place
	// begun says that Apply has met a packet that the store lacks.
	begun bool
}

func (r *Round) add(in *Input, known *store.File) {
	var f *file
	if known != nil {
		f = &file{Input: in, before: *known}
	}
	r.inputs, r.files = append(r.inputs, in.Input), append(r.files, f)
}

// HasFiles reports whether any input is not a stream.
func (r *Round) HasFiles() bool {
	return slices.ContainsFunc(r.files, func(f *file) bool { return f != nil })
}

// NeedsStep reports whether the round must be the last step of a selection even if there is no other.
func (r *Round) NeedsStep() bool { return r.HasFiles() && (r.intake.o.Reorder || r.intake.o.Dedup > 0) }

// Open begins to read the inputs. If the round is to be a step, a file that has grown
// is read from its start, so that selections and repairs know what came before.
// With keepsSecrets, its stored secrets are read again too.
func (r *Round) Open(ctx context.Context, isStep, keepsSecrets bool) (*open.Capture, error) {
	o := r.intake.o.Options
	if !r.HasFiles() {
		return open.Read(ctx, r.inputs, o)
	}
	for _, f := range r.files {
		if f == nil {
			continue
		}
		if !isStep || o.Reorder {
			f.skipped = f.before.Taken
		}
		f.passed, f.keepsSecrets, f.Tap = f.skipped, keepsSecrets, f.tap
		r.intake.countStored(f.Input, &f.before, f.stored(), f.skipped)
	}
	o.Dedup = 0 // each packet must get its place first
	capture, err := open.Read(ctx, r.inputs, o)
	if err != nil {
		return nil, err
	}
	numbers := &numberer{Source: capture.Source, files: r.files, tags: r.intake.o.Dedup > 0}
	capture.Source = numbers
	if numbers.tags {
		capture.Dedup(r.intake.o.Dedup)
	}
	to := &r.kept
	if isStep {
		to = &r.read
	}
	capture.Source = &feed{Source: capture.Source, numberer: numbers, to: to}
	return capture, nil
}

// Apply implements split.Step. It drops the packets that the store has.
func (r *Round) Apply(w *session.Batch) {
	r.places = r.places[:0]
	r.read.pop(uint64(len(w.Packets)), func(s span) {
		for i := range s.count {
			r.places = append(r.places, place{s.file, s.number + i})
		}
	})
	if !r.begun {
		r.dropStoredSecrets(w)
	}
	w.Entries = slices.DeleteFunc(w.Entries, func(e session.Entry) bool { return r.places[e.Index].isStored() })
	kept := r.places[:0]
	for i, e := range w.Entries {
		if i == 0 || e.Index != w.Entries[i-1].Index {
			kept = append(kept, r.places[e.Index])
		}
	}
	r.kept.push(kept)
}

// dropStoredSecrets drops the keys that were stored with the packets before the first new one.
func (r *Round) dropStoredSecrets(w *session.Batch) {
	stored := slices.IndexFunc(r.places, func(p place) bool { return !p.isStored() })
	r.begun = stored >= 0
	if !r.begun {
		stored = len(r.places)
	}
	w.Blocks = slices.DeleteFunc(w.Blocks, func(b pcapio.Block) bool {
		if b.Type != pcapio.SecretsBlock || b.Before >= stored {
			return false
		}
		f := r.places[b.Before].file
		return f.keepsSecrets && f.before.Blocks > 0
	})
}

// Storing is for store.Feed.
func (r *Round) Storing(packets uint64) (files []store.File) {
	last := map[*file]uint64{}
	r.kept.pop(packets, func(s span) { last[s.file] = s.number + s.count - 1 })
	delete(last, nil)
	for f, number := range last {
		state := r.stateOf(f)
		if r.intake.o.Reorder {
			state.Sorted = number - state.Taken
		} else {
			state.Taken = number
			blocks := f.progress().blocks
			blocks.before(number).noteIn(&state)
		}
		files = append(files, state)
	}
	return files
}

// stateOf returns how a file stood before the round, with what has been read of it since.
func (r *Round) stateOf(f *file) store.File {
	state, read := f.before, f.progress()
	if read.packets > state.Packets {
		state.Packets, state.Digest = read.packets, read.digest
	}
	state.Path, state.Status, state.Fault = f.first.status.path, 0, 0
	if r.intake.o.Selection != 0 {
		state.Selection = r.intake.o.Selection
	}
	return state
}

// End is called when all of the round is recorded, with the faults of its reading.
// It returns those that are failures.
func (r *Round) End(ctx context.Context, faults []error) error {
	t := r.intake
	whole := ctx.Err() == nil && r.read.isEmpty() && r.kept.isEmpty()
	for _, f := range r.files {
		if f == nil {
			continue
		}
		f.Tap = nil
		read := f.progress()
		if !whole || !read.isWhole() || f.passed != read.packets {
			continue
		}
		state := r.stateOf(f)
		state.Taken, state.Sorted = read.packets, 0
		read.blocks.last.noteIn(&state)
		if errors.Is(read.end, errEnough) {
			t.waiting = append(t.waiting, f.Input)
		} else {
			state.Status, state.Fault = f.first.status.state, faultOf(read.end)
		}
		t.update(state)
		if state.Fault%faultKinds == endsCut {
			t.end(ctx, f.Input, read.end)
		}
	}
	for _, f := range r.files {
		if f != nil && f.Listed && len(faults) > 0 {
			faults = slices.DeleteFunc(faults, func(err error) bool { return f.vanished(ctx, err) })
		}
	}
	return errors.Join(faults...)
}
