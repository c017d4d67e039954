// Package dataset turns sessions into a labelled dataset: NumPy arrays, a table of
// their rows, and a description. It also writes the single array of a split (ArraySink).
//
// The captures are read once. Every session gets a provisional row in the arrays as its
// packets come, and a line in a scratch table. Then a few bytes for each row decide
// which rows stay and in which split, and the kept rows are moved together in place:
//
//	Add or Join, for each input ─▶ choose ─▶ split ─▶ write ─▶ rename
//
// No result depends on threads, paths or the machine. Everything here is for one goroutine.
package dataset
