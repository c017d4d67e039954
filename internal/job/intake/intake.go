// Package intake decides which packets of some captures a store does not have yet, and
// follows them on their way into it, so that its ledger can say how far each file is stored.
//
// A file is recognised by its packets, and not by its name or its compression. A file that
// begins with all the packets of a known file is that file, which may have grown. A packet
// is "taken" once it is stored or a selection has left it out.
//
//	file ─▶ tap ─▶ merge, reorder ─▶ originFinder ─▶ selection ─▶ Round.Apply ─▶ recorder
//	        hashes                   numbers each                 drops what is
//	                                 file's packets               stored already
//
// An Intake is for one goroutine.
package intake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// An Input is something to record. Streams pass through, and are not remembered.
type Input struct {
	*open.Input
	// Listed says that it was found in a directory, where files come and go, and need not be captures.
	Listed bool

	// probed is set once probe has found a packet in it.
	probed *probe
	// counted says that an earlier round has counted its packets that are stored.
	counted bool
}

// Options say how the inputs are read.
type Options struct {
	open.Options
	// Selection is a hash of the options that leave packets out, or 0 if there are none.
	Selection uint64
	// Skipped is told of a listed file that is not a capture.
	Skipped func(why string)
}

// An Intake takes inputs into one store, in rounds. Usually there is one. Files that
// begin with the same packet go in different rounds, so that each is compared with
// what the store has of those before it.
type Intake struct {
	options  Options
	dir      string
	waiting  []*Input
	recorder *store.Recorder
	known    *knownFiles
	// changed has the files whose new state the ledger has not been told yet.
	changed []store.File

	// Stored counts the packets that the store had already, and Unread those of them that no round yields.
	Stored, Unread uint64
	// Faults are the errors of single files, which do not stop the other files.
	Faults []error
	// otherSelection names the files that an earlier run took with another selection.
	otherSelection []string
}

// New begins an intake into the store in dir, which the recorder has locked.
func New(dir string, inputs []*Input, recorder *store.Recorder, o Options) *Intake {
	return &Intake{options: o, dir: dir, waiting: inputs, recorder: recorder}
}

func (in *Input) isFile() bool { return !in.Live() && (in.HasPath() || in.Name() != open.Standard) }

// Rounds yields each round, which the caller records and ends. It stops when ctx ends or the recorder fails.
func (t *Intake) Rounds(ctx context.Context) iter.Seq[*Round] {
	return func(yield func(*Round) bool) {
		defer t.warnOfOtherSelection(ctx)
		for len(t.waiting) > 0 && ctx.Err() == nil {
			r := t.nextRound(ctx)
			if !t.save() {
				return
			}
			if len(r.inputs) > 0 && !yield(r) {
				return
			}
			if !t.save() {
				return
			}
		}
	}
}

// nextRound takes the waiting inputs that have something new, and leaves those that must wait for a later round.
func (t *Intake) nextRound(ctx context.Context) *Round {
	r := &Round{intake: t}
	heads := map[uint64]bool{}
	inputs := t.waiting
	t.waiting = nil
	if slices.ContainsFunc(inputs, (*Input).isFile) {
		t.known = newKnownFiles(t.recorder.Files())
	}
	for _, in := range inputs {
		if ctx.Err() != nil {
			break
		}
		if !in.isFile() {
			r.add(in, nil)
			continue
		}
		if in.probed == nil && !t.probe(ctx, in) {
			continue
		}
		if heads[in.probed.head] {
			t.waiting = append(t.waiting, in)
		} else if f := t.compare(ctx, in); f != nil {
			heads[in.probed.head] = true
			r.add(in, f)
		}
	}
	return r
}

// save writes the changed files to the ledger, and reports whether the recorder can go on.
func (t *Intake) save() bool {
	changed := t.changed
	t.changed = nil
	return len(changed) == 0 || t.recorder.Remember(changed)
}

func (t *Intake) update(f store.File) {
	t.known.put(f)
	t.changed = append(t.changed, f)
}

// countStored counts, once for each input, the packets that the store has already.
// Unread is how many of those no round will yield.
func (t *Intake) countStored(in *Input, f *store.File, stored, unread uint64) {
	if in.counted {
		return
	}
	in.counted = true
	t.Stored += stored
	t.Unread += unread
	if stored > 0 && f.Selection != 0 && f.Selection != t.options.Selection {
		t.otherSelection = append(t.otherSelection, in.Name())
	}
}

func (t *Intake) warnOfOtherSelection(ctx context.Context) {
	if len(t.otherSelection) == 0 {
		return
	}
	names := t.otherSelection[0]
	if others := len(t.otherSelection) - 1; others > 0 {
		names += " and " + units.Counted(uint64(others), "other file")
	}
	notice.Warn(ctx, fmt.Sprintf("%s has taken %s with another selection, and what that left out is not added; record into another directory to get it", t.dir, names))
}

// fail notes an input's error, if it has one that counts as a failure.
func (t *Intake) fail(ctx context.Context, in *Input, err error) {
	if err != nil && ctx.Err() == nil && !in.vanished(ctx, err) {
		t.Faults = append(t.Faults, err)
	}
}

// vanished reports, and warns, if an error says that a listed file is gone. That is no
// failure, since the writer of a spool renames and compresses its files.
func (in *Input) vanished(ctx context.Context, err error) bool {
	if !in.Listed || !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), in.Name()+":") {
		return false
	}
	notice.Warn(ctx, in.Name()+" was gone before it could be read; if it was renamed or compressed, the next run adds it")
	return true
}

// end notes the error with which a file has ended, if any. That a spool's newest file
// ends inside a record is normal.
func (t *Intake) end(ctx context.Context, in *Input, err error) {
	if faultOf(err)%faultKinds == endsCut && in.Listed && in.mayBeOpen() {
		return
	}
	t.fail(ctx, in, err)
}
