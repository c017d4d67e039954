// Package edit holds stages that a split may run between grouping and writing,
// other than those of the session tracker: they drop entries or edit packets.
//
// A step serves one run, and its result does not depend on where windows fall.
package edit

import "github.com/capsplit/capsplit/split/session"

// keepEntries drops the window's entries for which keep returns false.
func keepEntries(window *session.Batch, keep func(*session.Entry) bool) {
	kept := 0
	for i := range window.Entries {
		if entry := &window.Entries[i]; keep(entry) {
			window.Entries[kept] = *entry
			kept++
		}
	}
	window.Entries = window.Entries[:kept]
}
