package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A survey is the result of reading a file and comparing it with the known files that have the same first packet.
type survey struct {
	// match is the longest known file that it begins with, if there is one.
	match *store.File
	// shorter says that it ends before some known file does.
	shorter bool
	// unmatched says that some known file is longer than match.
	unmatched bool
	// These describe the whole file, unless end is errEnough.
	digest *digest
	blocks blockMark
	end    error
	// sameBlocks has the IDs of the known files whose taken blocks it begins with.
	sameBlocks []uint64
}

func (t *Intake) survey(ctx context.Context, in *Input, salvage bool) survey {
	known := t.known.withHead(in.probed.head)
	slices.SortFunc(known, func(a, b store.File) int {
		return cmp.Or(cmp.Compare(a.Packets, b.Packets), cmp.Compare(a.Taken, b.Taken), cmp.Compare(a.Blocks, b.Blocks))
	})
	all := known // known loses each file once the reading has passed its end
	longest := known[len(known)-1].Packets
	s := survey{digest: newDigest()}
	o := t.options.Options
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
	s.shorter = len(known) > 0
	s.unmatched = s.match == nil || s.match.Packets < longest
	return s
}

// isMatch reports whether the file has the packets of its match and no others, and all are taken.
func (s *survey) isMatch() bool {
	return !errors.Is(s.end, errEnough) && s.match != nil && s.match.Taken == s.digest.packets
}

// compare returns the state from which to go on with a file, or nil if there is nothing to add.
func (t *Intake) compare(ctx context.Context, in *Input) *store.File {
	if len(t.known.byHead[in.probed.head]) == 0 {
		return &store.File{ID: t.known.newID(), Head: in.probed.head}
	}
	s := t.survey(ctx, in, t.options.Salvage)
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
	case s.shorter && !s.isMatch() && t.takeShorter(ctx, in, &s): // which has dealt with it
	case s.match == nil:
		return &store.File{ID: t.known.newID(), Head: in.probed.head}
	case s.match.Sorted > 0 && !t.options.Reorder:
		t.fail(ctx, in, errOptionNeeded(in, "--reorder"))
	default:
		return t.continued(in, &s)
	}
	return nil
}

// continued returns the state from which to go on with a file that begins as a known one.
func (t *Intake) continued(in *Input, s *survey) *store.File {
	f := *s.match
	if f.Path != in.probed.status.path && f.Taken == f.Packets {
		f.ID = t.known.newID() // the shorter copy may be named again
	}
	if !slices.Contains(s.sameBlocks, s.match.ID) {
		blockMark{}.noteIn(&f)
	}
	return &f
}

// takeShorter deals with a file that may be an incomplete copy of a known one. The ledger's
// hashes cannot tell, so it searches the archives. It reports false if the file is to be recorded.
func (t *Intake) takeShorter(ctx context.Context, in *Input, s *survey) bool {
	if t.storeHolds(ctx, in) {
		whole := store.File{Head: in.probed.head, Packets: s.digest.packets, Digest: s.digest.sum(), Taken: s.digest.packets}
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
	status := in.probed.status
	f.ID = t.known.idForCopy(&f, status.path)
	f.Path, f.Status = status.path, status.state
	f.Fault = faultOf(end)
	if f.Status != 0 || len(t.known.copiesOf(&f)) == 0 {
		t.update(f)
	}
}
