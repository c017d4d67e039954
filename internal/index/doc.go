// Package index keeps the session table of a capture, and finds the parts of
// the capture that a selection needs.
//
// A Collector and a Summary are sinks that describe whatever passes through a
// split. A Builder makes both, and stores them with postings from each session
// to the chunks that hold its packets. An Index searches them in place. What a
// chunk is, is up to the owner: a compressed frame of an archive, or a stretch
// of a plain capture that has a sidecar. docs/archive-format.md has the format.
//
// Nothing here keeps a window's bytes after Write returns. Every type is for
// one goroutine at a time, except as Builder says.
package index
