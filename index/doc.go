// Package index keeps the session table of a capture, and finds the parts of the
// capture that a selection needs.
//
// A Builder stores the rows of a session tracker, their names and a Summary, with
// postings from each session to the chunks that hold its packets. An Index searches
// them in place. The package archive decides what a chunk is: a compressed frame of an
// archive, or a stretch of a plain capture that has a sidecar. A span is a series of
// chunks that hold consecutive records. docs/developers/format.md defines the format.
//
// Nothing here keeps a batch's bytes after the call that was given them. Every type is
// for one goroutine at a time, unless its comment says otherwise. The API of this
// package is not promised to last; the format is.
package index
