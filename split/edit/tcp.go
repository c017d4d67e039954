package edit

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// TCPOnly counts the packets of other protocols as unclassified, for outputs
// that have nothing to make of them. A packet must have at most one entry.
type TCPOnly struct{}

// Apply drops the entries that are not of a TCP session.
func (TCPOnly) Apply(window *session.Batch) {
	before := len(window.Entries)
	keepEntries(window, func(entry *session.Entry) bool {
		flow := &window.Layers[entry.Index].Flow
		return flow.Protocol == dissect.TCP && flow.IsSession()
	})
	window.Unclassified[session.NotTCP] += uint64(before - len(window.Entries))
}
