package edit

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// TCPOnly counts the packets of other protocols as unclassified, for outputs that
// can only hold TCP. A packet must have at most one entry. It is safe for concurrent use.
type TCPOnly struct{}

// Apply drops the entries that are not of a TCP session.
func (TCPOnly) Apply(batch *session.Batch) {
	kept := batch.Entries[:0]
	for i := range batch.Entries {
		flow := &batch.Layers[batch.Entries[i].Index].Flow
		if flow.Protocol == dissect.TCP && flow.IsSession() {
			kept = append(kept, batch.Entries[i])
		}
	}
	batch.Unclassified[session.NotTCP] += uint64(len(batch.Entries) - len(kept))
	batch.Entries = kept
}
