package report

import (
	"iter"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A Row describes a session, a part of one, or another bucket.
type Row struct {
	index.Session
	// Mixed has the fields that are not the same throughout the bucket. Their columns are empty.
	Mixed session.Fields
	// Generation counts the earlier parts of the session.
	Generation uint32
	// Number is the row's place in an array.
	Number uint64

	// The fields below are set only if the Needs of some column ask for them.

	Origin       *Origin
	Bucket, File string
	Statistics   *session.Statistics
	Features     *cic.Flow
	Names        *names.Names
	Intervals    Intervals
	// Parent is the ID of the session that announced this one, if HasParent.
	Parent    uint64
	HasParent bool
}

// An Origin is the input that held a row's first packet.
type Origin struct{ Input, Label string }

// Rows yields rows, and ends after an error. It can be run many times.
type Rows = iter.Seq2[Row, error]

// Needs is a set of the optional fields of a Row, which cost time or memory to fill.
type Needs uint16

// The needs.
const (
	NeedsOrigin Needs = 1 << iota
	NeedsBucket
	NeedsFile
	NeedsStatistics
	// NeedsFeatures asks for CICFlowMeter's features, which only a job that cuts flows by its rules has.
	NeedsFeatures
	NeedsIntervals
	NeedsParent
	// NeedsID asks for IDs that count the sessions of the whole capture, and not only those that were read.
	NeedsID
	// NeedsFTP asks that the protocol be right for FTP's data connections too.
	NeedsFTP
	// NeedsApp asks for the application protocol.
	NeedsApp
	needsJA4
	needsFirstName
	needsAllNames

	// NeedsJA4 asks for the JA4 too, NeedsName for the first name, and NeedsNames for both and all names. So
	// needs&NeedsNames != 0 tells whether Row.Names is needed at all.
	NeedsJA4   = NeedsApp | needsJA4
	NeedsName  = NeedsApp | needsFirstName
	NeedsNames = NeedsName | NeedsJA4 | needsAllNames
)

// Names returns which of a session's names are needed.
func (n Needs) Names() names.Keep {
	return names.Keep{First: n&needsFirstName != 0, All: n&needsAllNames != 0}
}
