// Package step holds the stages that a split may run between grouping and
// writing: they cut sessions, drop entries or edit packets.
//
// A step serves one run. Its Apply is called for each window in capture order,
// on one goroutine, and its result does not depend on where windows fall. Steps
// that drop entries identify a bucket by its final key, so they follow Sessions.
package step

import "github.com/capsplit/capsplit/internal/bucket"

// keepEntries drops the window's entries for which keep returns false.
func keepEntries(window *bucket.Window, keep func(*bucket.Entry) bool) {
	kept := 0
	for i := range window.Entries {
		if entry := &window.Entries[i]; keep(entry) {
			window.Entries[kept] = *entry
			kept++
		}
	}
	window.Entries = window.Entries[:kept]
}

// size is how much a bucket holds.
type size struct{ packets, bytes uint64 }
