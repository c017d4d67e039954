package intake

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/pcapio"
)

// compareDamaged is compare for a file that the store may have taken with salvage when
// this run is without, or the reverse. The two give different packets: salvage goes on
// after damage, and distrusts the last ones before it.
func (t *Intake) compareDamaged(ctx context.Context, in *Input, s *survey) (_ *store.File, known bool) {
	other := t.survey(ctx, in, !t.options.Salvage)
	switch {
	case other.match == nil || s.match != nil && other.match.Packets <= s.match.Packets:
		return nil, false
	case t.options.Salvage:
		return t.asSalvaged(ctx, in, *other.match), true
	case other.isMatch():
		t.noteStored(ctx, in, *other.match, nil)
	default:
		t.fail(ctx, in, errOptionNeeded(in, "--salvage"))
	}
	return nil, true
}

// asSalvaged returns the state of a known file, counted in the packets that salvage gives.
func (t *Intake) asSalvaged(ctx context.Context, in *Input, f store.File) *store.File {
	const mostDistrusted = 256 // how many packets before damage salvage may leave out
	if f.Sorted > 0 {
		t.fail(ctx, in, errOptionNeeded(in, "--reorder without --salvage"))
		return nil
	}
	// Hash the last packets that were taken, as a reading without salvage gives them.
	near := f.Taken - min(f.Taken, mostDistrusted)
	plain := t.options.Options
	plain.Salvage = false
	var lastTaken []uint64
	var count uint64
	_ = scan(ctx, in.Input, plain, func(batch *pcapio.Batch) bool { // the survey has read these packets, and the tap checks them again
		for i := 0; i < len(batch.Packets) && count < f.Taken; i++ {
			if count >= near {
				lastTaken = append(lastTaken, xxhash.Sum64(batch.Packets[i].Record))
			}
			count++
		}
		return count < f.Taken
	})
	// Find the last of them that salvage gives too.
	salvaged := store.File{ID: f.ID, Head: f.Head, Selection: f.Selection}
	d := newDigest()
	var blocks blockMark
	_ = scan(ctx, in.Input, t.options.Options, func(batch *pcapio.Batch) bool {
		for block, packet := range batch.Parts() {
			if block != nil {
				blocks = blocks.next(block, d.packets)
				continue
			}
			d.add([]pcapio.Packet{*packet})
			isNear := d.packets > near-min(near, mostDistrusted) && d.packets <= f.Taken
			if isNear && slices.Contains(lastTaken, xxhash.Sum64(packet.Record)) {
				salvaged.Packets, salvaged.Taken = d.packets, d.packets
				salvaged.Digest = d.sum()
				blocks.noteIn(&salvaged)
			}
		}
		return d.packets < f.Taken
	})
	return &salvaged
}
