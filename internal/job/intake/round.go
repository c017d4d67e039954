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

	// read has the origins of the packets that are on their way to Apply, and kept
	// has those of the packets that are on their way into archives.
	read, kept originQueue
	origins    []origin
	// begun says that Apply has met a packet that the store lacks.
	begun bool
}

func (r *Round) add(in *Input, known *store.File) {
	var f *file
	if known != nil {
		f = &file{Input: in, before: *known}
	}
	r.inputs = append(r.inputs, in.Input)
	r.files = append(r.files, f)
}

// HasFiles reports whether any input is not a stream.
func (r *Round) HasFiles() bool {
	return slices.ContainsFunc(r.files, func(f *file) bool { return f != nil })
}

// NeedsStep reports whether Apply must run as a step even if nothing is selected or edited.
// It must if packets are reordered or deduplicated, since those that are stored cannot be skipped by count.
func (r *Round) NeedsStep() bool {
	return r.HasFiles() && (r.intake.options.Reorder || r.intake.options.Dedup > 0)
}

// Open begins to read the inputs. If Apply will run as a step, a file that has grown
// is read from its start, so that selections and repairs know what came before.
// With keepsSecrets, its stored secrets are read again too.
func (r *Round) Open(ctx context.Context, isStep, keepsSecrets bool) (*open.Capture, error) {
	o := r.intake.options.Options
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
		f.passed = f.skipped
		f.keepsSecrets = keepsSecrets
		f.Tap = f.tap
		r.intake.countStored(f.Input, &f.before, f.stored(), f.skipped)
	}
	o.Dedup = 0 // each packet must get its origin first
	capture, err := open.Read(ctx, r.inputs, o)
	if err != nil {
		return nil, err
	}
	finder := &originFinder{Source: capture.Source, files: r.files, tags: r.intake.options.Dedup > 0}
	capture.Source = finder
	if finder.tags {
		capture.Dedup(r.intake.options.Dedup, o.Tunnel)
	}
	to := &r.kept
	if isStep {
		to = &r.read
	}
	capture.Source = &originSource{Source: capture.Source, finder: finder, to: to}
	return capture, nil
}

// Apply implements split.Step. It drops the packets that the store has.
func (r *Round) Apply(b *session.Batch) {
	r.origins = r.origins[:0]
	r.read.pop(uint64(len(b.Packets)), func(s span) {
		for i := range s.count {
			r.origins = append(r.origins, origin{s.file, s.number + i})
		}
	})
	if !r.begun {
		r.dropStoredSecrets(b)
	}
	b.Entries = slices.DeleteFunc(b.Entries, func(e session.Entry) bool { return r.origins[e.Index].isStored() })
	kept := r.origins[:0]
	for i, e := range b.Entries {
		if b.IsFirstEntry(i) {
			kept = append(kept, r.origins[e.Index])
		}
	}
	r.kept.push(kept)
}

// dropStoredSecrets drops the keys that were stored with the packets before the first new one.
func (r *Round) dropStoredSecrets(b *session.Batch) {
	stored := slices.IndexFunc(r.origins, func(p origin) bool { return !p.isStored() })
	r.begun = stored >= 0
	if !r.begun {
		stored = len(r.origins)
	}
	b.Blocks = slices.DeleteFunc(b.Blocks, func(block pcapio.Block) bool {
		if block.Type != pcapio.SecretsBlock || block.Before >= stored {
			return false
		}
		f := r.origins[block.Before].file
		return f.keepsSecrets && f.before.Blocks > 0
	})
}

// Storing implements store.Feed.Storing.
func (r *Round) Storing(packets uint64) (files []store.File) {
	last := map[*file]uint64{}
	r.kept.pop(packets, func(s span) { last[s.file] = s.number + s.count - 1 })
	delete(last, nil)
	for f, number := range last {
		state := r.stateOf(f)
		if r.intake.options.Reorder {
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

// stateOf returns a file's state before the round, with what has been read of it since.
func (r *Round) stateOf(f *file) store.File {
	state, read := f.before, f.progress()
	if read.packets > state.Packets {
		state.Packets, state.Digest = read.packets, read.digest
	}
	state.Path = f.probed.status.path
	state.Status, state.Fault = 0, 0
	if r.intake.options.Selection != 0 {
		state.Selection = r.intake.options.Selection
	}
	return state
}

// End is called once the round is recorded, with the errors of its reading. It notes the
// files that are wholly taken, and returns the errors that count as failures.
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
			state.Status = f.probed.status.state
			state.Fault = faultOf(read.end)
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
