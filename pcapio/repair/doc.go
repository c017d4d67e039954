// Package repair shifts, merges, sorts and deduplicates captures. Each step is a
// pcapio.Source around other sources, and a run applies them in this order:
//
//	input ─▶ Shift ─┐
//	input ─▶ Shift ─┴▶ Merge ─▶ Reorder ─▶ Dedup ─▶ everything else
//
// Each step yields a valid capture whose packets are numbered without gaps. The result
// does not depend on where the batches of its sources end. A step passes on
// pcapio.ErrPaused, owns and closes its sources, and is for one goroutine at a time.
//
// This package serves the rest of capsplit, and its API is not promised to last.
package repair
