package archive

import (
	"sync/atomic"

	"github.com/capsplit/capsplit/index/column"
)

// An Origin says in which ways an archive differs from the capture that was
// taken. An archive made from others inherits theirs. Those that the first release
// wrote record none.
type Origin uint64

// These bits are part of the format.
const (
	FromDamaged   Origin = 1 << iota // its source was damaged or cut off
	FromSelection                    // only some of the source's packets were asked for
	FromEdits                        // packets were masked, cut short or moved in time
)

// Remarks returns a clause for each bit that is set.
func (o Origin) Remarks() (clauses []string) {
	for bit, clause := range [...]string{
		"its source was damaged, so packets may be missing",
		"it holds a selection of its source's packets",
		"its packets were edited",
	} {
		if o&(1<<bit) != 0 {
			clauses = append(clauses, clause)
		}
	}
	return clauses
}

// originBytes is fixed, so that the envelope is found in front of the tail.
const originBytes = envelopeBytes + 8

func (o *output) writeOrigin(origin Origin) {
	if origin != 0 {
		o.writeEnvelope(originTag, column.AppendWords(nil, uint64(origin)))
	}
}

// originSeen collects the origins that a reader meets. It is safe for concurrent use.
type originSeen struct{ bits atomic.Uint64 }

func (o *originSeen) add(e envelope) {
	if e.tag == originTag {
		o.bits.Or(column.NewFieldReader(e.body).Word())
	}
}

func (o *originSeen) get() Origin { return Origin(o.bits.Load()) }
