// Package intake decides which packets of some captures a store does not have yet, and
// follows them on their way into it, so that its ledger can say how far each file is stored.
//
// A file is known by its packets, and not by its name or its compression. One whose
// first packets are all those of a known file is that file, and may have grown.
//
//	file ─▶ tap ─▶ merge, reorder ─▶ feed ─▶ selection ─▶ Round.Apply ─▶ recorder
//	        hashes                   numbers              drops what is
//	                                 each packet          stored already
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

	// first is set once the input has been looked into.
	first *start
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

// An Intake takes inputs into one store, in rounds. Mostly there is one. Files that
// begin with the same packet go in different rounds, so that each is compared with
// what the store has of those before it.
type Intake struct {
	o        Options
	dir      string
	waiting  []*Input
	recorder *store.Recorder
	known    *knownFiles
	// changed has the files whose state the store is yet to be told.
	changed []store.File

	// Stored counts the packets that the store had already, and Unread those of them that no round yields.
	Stored, Unread uint64
	// Faults are those of single files. They stop no other.
	Faults []error
	// otherwiseSelected names the files of which other options have left packets out.
	otherwiseSelected []string
}

// New begins an intake into the store in a directory, which the recorder has.
func New(dir string, inputs []*Input, recorder *store.Recorder, o Options) *Intake {
	return &Intake{o: o, dir: dir, waiting: inputs, recorder: recorder}
}

func (in *Input) isFile() bool { return !in.Live() && (in.HasPath() || in.Name() != open.Standard) }

// Rounds yields each round, which the caller records and ends. It stops when ctx ends or the recorder fails.
func (t *Intake) Rounds(ctx context.Context) iter.Seq[*Round] {
	return func(yield func(*Round) bool) {
		defer t.warnOfOtherSelection(ctx)
		for len(t.waiting) > 0 && ctx.Err() == nil {
			r := t.nextRound(ctx)
			if !t.save() || len(r.inputs) > 0 && !yield(r) || !t.save() {
				return
			}
		}
	}
}

func (t *Intake) nextRound(ctx context.Context) *Round {
	r := &Round{intake: t}
	inputs, heads := t.waiting, map[uint64]bool{}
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
		if in.first == nil && !t.lookInto(ctx, in) {
			continue
		}
		if heads[in.first.head] {
			t.waiting = append(t.waiting, in)
		} else if f := t.compare(ctx, in); f != nil {
			heads[in.first.head] = true
			r.add(in, f)
		}
	}
	return r
}

// save reports whether the recorder can go on.
func (t *Intake) save() bool {
	changed := t.changed
	t.changed = nil
	return len(changed) == 0 || t.recorder.Remember(changed)
}

func (t *Intake) update(f store.File) {
	t.known.put(f)
	t.changed = append(t.changed, f)
}

// countStored counts the packets of an input that the store has, of which some are not read.
func (t *Intake) countStored(in *Input, f *store.File, stored, unread uint64) {
	if in.counted {
		return
	}
	in.counted, t.Stored, t.Unread = true, t.Stored+stored, t.Unread+unread
	if stored > 0 && f.Selection != 0 && f.Selection != t.o.Selection {
		t.otherwiseSelected = append(t.otherwiseSelected, in.Name())
	}
}

func (t *Intake) warnOfOtherSelection(ctx context.Context) {
	if len(t.otherwiseSelected) == 0 {
		return
	}
	names := t.otherwiseSelected[0]
	if others := len(t.otherwiseSelected) - 1; others > 0 {
		names += " and " + units.Counted(uint64(others), "other file")
	}
	notice.Warn(ctx, fmt.Sprintf("%s has taken %s with another selection, and what that left out is not added; record into another directory to get it", t.dir, names))
}

// fail takes what has gone wrong with an input.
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
