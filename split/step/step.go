// Package step holds the stages that cut sessions, drop entries or edit packets.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package step

import (
	"github.com/capsplit/capsplit/internal/step"
)

// A Census drops small buckets, in two runs over the same packets with the same
// keys. In the first it is a sink, which measures every bucket. In the second it
// is a step, which keeps the buckets that reach both minimums.
type Census = step.Census

// Edit replaces the packets that have an entry with edited copies, which live
// until the window is released. Keys and wire lengths stay as they were.
type Edit = step.Edit

// First keeps the start of each bucket, in whole packets. A packet is kept
// while its bucket is below both limits; a limit of 0 is none.
type First = step.First

// Sessions starts a new bucket for the same key, by raising Key.Generation.
// The two directions of a conversation turn over together, even when each has
// a bucket of its own.
type Sessions = step.Sessions

// TCPOnly counts the packets of other protocols as unclassified, for outputs
// that have nothing to make of them. A packet must have at most one entry.
type TCPOnly = step.TCPOnly
