// Package index keeps the session table of a capture, and finds the parts of
// the capture that a selection needs.
//
// A Builder stores the rows of a session tracker, their names and a Summary, with
// postings from each session to the chunks that hold its packets. An Index
// searches them in place. The owner decides what a chunk is: a compressed frame
// of an archive, or a stretch of a plain capture that has a sidecar.
// docs/archive-format.md has the format.
//
// Nothing here keeps a window's bytes after Write returns. Every type is for
// one goroutine at a time, except as Builder says.
package index
