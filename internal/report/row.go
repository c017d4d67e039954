package report

import (
	"iter"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A Row describes a session, a part of one, or another bucket.
type Row struct {
	index.Session
	// Mixed is the fields that are not the same throughout the bucket. Their columns are empty.
	Mixed session.Fields
	// Generation counts the earlier parts of the session.
	Generation uint32
	// Number is the row's place in an array.
	Number uint64

	// What follows is set only if some column Needs it.

	Origin       *Origin
	Bucket, File string
	Statistics   *session.Statistics
	Names        *names.Names
}

// An Origin is the input that held a row's first packet.
type Origin struct{ Input, Label string }

// Rows yields rows, or at last an error. It can be run many times.
type Rows = iter.Seq2[Row, error]

// Needs is a set of things that rows lack unless a column asks for them.
type Needs uint8

// The needs.
const (
	NeedsOrigin Needs = 1 << iota
	NeedsBucket
	NeedsFile
	NeedsStatistics
	// NeedsApp is for the protocol and the JA4, which take no names.
	NeedsApp
	needsFirstName
	needsAllNames

	// Each of these includes the one before, so any of the three overlaps NeedsNames.
	NeedsName  = NeedsApp | needsFirstName
	NeedsNames = NeedsName | needsAllNames
)

// Names returns which of a session's names are needed.
func (n Needs) Names() names.Keep {
	return names.Keep{First: n&needsFirstName != 0, All: n&needsAllNames != 0}
}
