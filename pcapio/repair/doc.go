// Package repair makes sources from sources. A run applies them in this order:
//
//	input ─▶ Shift ─┐
//	input ─▶ Shift ─┴▶ Merge ─▶ Reorder ─▶ Dedup ─▶ everything else
//
// Each yields a valid capture whose packets are numbered without gaps, hands on
// pcapio.ErrPaused, and yields the same wherever its sources' batches end. Each
// owns its sources, and closes them.
package repair
