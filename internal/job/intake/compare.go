package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A start is what a first look at a file has found.
type start struct {
	status status
	head   uint64
}

// lookInto reports whether a file may have packets that the store lacks.
func (t *Intake) lookInto(ctx context.Context, in *Input) bool {
	const batchBytes = 4 << 10
	first := &start{status: statusOf(in)}
	if id, found := t.known.byStatus[first.status]; found {
		f := t.known.byID[id]
		if !t.o.Salvage || f.Fault == 0 {
			t.countStored(in, &f, f.Packets, f.Packets)
			t.end(ctx, in, errorOf(in.Name(), f.Fault))
			return false
		}
	}
	o := t.o.Options
	o.Read, o.Threads = pcapio.ReadOptions{NoMmap: true, BatchBytes: batchBytes}, 1
	err := scan(ctx, in.Input, o, func(batch *pcapio.Batch) bool {
		if len(batch.Packets) > 0 {
			first.head, in.first = headOf(&batch.Packets[0]), first
		}
		return in.first == nil
	})
	_, foreign := errors.AsType[*pcapio.NotCaptureError](err)
	switch {
	case in.first != nil:
		return true
	case err != nil && in.awaitsHeader(err):
		why := in.Name() + " has no whole header yet"
		t.o.Skipped(why)
		if !in.Listed {
			notice.Note(ctx, why)
		}
	case foreign && in.Listed:
		t.o.Skipped(err.Error())
	default:
		t.end(ctx, in, err)
	}
	return false
}

// mayBeOpen reports whether a file has changed so lately that its writer may still be at work.
func (in *Input) mayBeOpen() bool {
	const lately = 10 * time.Minute
	return in.Info() != nil && time.Since(in.Info().ModTime()) < lately
}

// awaitsHeader reports whether a file that cannot be read is one that has only just been created.
func (in *Input) awaitsHeader(err error) bool {
	const classicHeaderBytes = 24
	if in.Info() == nil || !in.HasPath() {
		return false
	}
	damage, damaged := errors.AsType[*pcapio.DamageError](err)
	short := in.Info().Size() < classicHeaderBytes || damaged && strings.Contains(damage.Cause, "ends inside its file header")
	return in.Info().Size() == 0 || short && in.mayBeOpen()
}

// end tells how a file has ended. A spool's newest file mostly ends inside a record.
func (t *Intake) end(ctx context.Context, in *Input, err error) {
	if faultOf(err)%faultKinds == endsCut && in.Listed && in.mayBeOpen() {
		return
	}
	t.fail(ctx, in, err)
}

// A survey is a reading of a file that compares it with those that begin as it does.
type survey struct {
	// match is the longest known file that it begins with, if there is one.
	match *store.File
	// shorter says that it ends before some known file does.
	shorter bool
	// unmatched says that some known file is longer than match.
	unmatched bool
	// The rest describes all of it, unless end is errEnough.
	digest *digest
	blocks blockMark
	end    error
	// sameBlocks has the IDs of the known files whose taken blocks it begins with.
	sameBlocks []uint64
}

func (t *Intake) survey(ctx context.Context, in *Input, salvage bool) survey {
	known := t.known.withHead(in.first.head)
	slices.SortFunc(known, func(a, b store.File) int {
		return cmp.Or(cmp.Compare(a.Packets, b.Packets), cmp.Compare(a.Taken, b.Taken), cmp.Compare(a.Blocks, b.Blocks))
	})
	all, longest := known, known[len(known)-1].Packets
	s, o := survey{digest: newDigest()}, t.o.Options
	o.Salvage = salvage
	s.end = scan(ctx, in.Input, o, func(batch *pcapio.Batch) bool {
		for i := range batch.Blocks {
			s.blocks = s.blocks.next(&batch.Blocks[i], 0)
			for j := range all {
				if s.blocks.isTakenOf(&all[j]) {
					s.sameBlocks = append(s.sameBlocks, all[j].ID)
				}
			}
		}
		packets := batch.Packets
		for ; len(known) > 0; known = known[1:] {
			packets = s.digest.addUpTo(packets, known[0].Packets)
			if s.digest.packets < known[0].Packets {
				return true
			}
			if s.digest.sum() == known[0].Digest {
				s.match = &known[0]
			}
		}
		return len(packets) == 0
	})
	s.shorter, s.unmatched = len(known) > 0, s.match == nil || s.match.Packets < longest
	return s
}

// isMatch reports whether the file has the packets of its match and no others, and all are taken.
func (s *survey) isMatch() bool {
	return !errors.Is(s.end, errEnough) && s.match != nil && s.match.Taken == s.digest.packets
}

// compare returns the file as the store knows it, or nil if there is nothing to add.
func (t *Intake) compare(ctx context.Context, in *Input) *store.File {
	if len(t.known.byHead[in.first.head]) == 0 {
		return &store.File{ID: t.known.newID(), Head: in.first.head}
	}
	s := t.survey(ctx, in, t.o.Salvage)
	if s.unmatched && !s.isMatch() {
		if f, known := t.compareDamaged(ctx, in, &s); known {
			return f
		}
	}
	switch {
	case s.end != nil && faultOf(s.end) == 0 && !errors.Is(s.end, errEnough):
		t.fail(ctx, in, s.end)
	case s.isMatch() && s.blocks.isTakenOf(s.match):
		t.noteStored(ctx, in, *s.match, s.end)
	case s.shorter && !s.isMatch() && t.takeShorter(ctx, in, &s):
	case s.match == nil:
		return &store.File{ID: t.known.newID(), Head: in.first.head}
	case s.match.Sorted > 0 && !t.o.Reorder:
		t.fail(ctx, in, errOptionNeeded(in, "--reorder"))
	default:
		return t.continued(in, &s)
	}
	return nil
}

func errOptionNeeded(in *Input, option string) error {
	return fmt.Errorf("a run with %s has stored a part of %s; run it again in that way to add the rest", option, in.Name())
}

// continued returns the state from which to go on with a file that begins as a known one.
func (t *Intake) continued(in *Input, s *survey) *store.File {
	f := *s.match
	if f.Path != in.first.status.path && f.Taken == f.Packets {
		f.ID = t.known.newID() // the shorter copy may be named again
	}
	if !slices.Contains(s.sameBlocks, s.match.ID) {
		blockMark{}.noteIn(&f)
	}
	return &f
}

// takeShorter deals with a file that may be an incomplete copy of a known one, which
// hashes cannot tell. It reports whether it did.
func (t *Intake) takeShorter(ctx context.Context, in *Input, s *survey) bool {
	if t.storeHolds(ctx, in) {
		whole := store.File{Head: in.first.head, Packets: s.digest.packets, Digest: s.digest.sum(), Taken: s.digest.packets}
		s.blocks.noteIn(&whole)
		t.noteStored(ctx, in, whole, s.end)
		return true
	}
	if faultOf(s.end) != 0 && in.mayBeOpen() {
		notice.Warn(ctx, in.Name()+" looks like an unfinished copy of a file that is stored, so it is left for a later run")
		return true
	}
	return false
}

// noteStored notes that an input has just the packets of a file that is wholly taken.
func (t *Intake) noteStored(ctx context.Context, in *Input, f store.File, end error) {
	t.countStored(in, &f, f.Packets, f.Packets)
	t.end(ctx, in, end)
	f.ID, f.Path, f.Status, f.Fault = t.known.idForCopy(&f, in.first.status.path), in.first.status.path, in.first.status.state, faultOf(end)
	if f.Status != 0 || len(t.known.copiesOf(&f)) == 0 {
		t.update(f)
	}
}
