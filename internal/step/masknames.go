package step

import (
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/names"
)

// A nameMask zeroes the names in payloads, one packet at a time.
type nameMask struct {
	// runsOn is set when a name has gone on beyond the end of its segment, where
	// nothing tells it from other bytes.
	runsOn bool
}

func (n *nameMask) zero(protocol uint8, srcPort, dstPort uint16, payload []byte) (found bool) {
	runsOn := names.Locate(protocol == dissect.TCP, names.Ports{srcPort, dstPort}, payload, func(name []byte) {
		clear(name)
		found = true
	})
	n.runsOn = n.runsOn || runsOn
	return found
}

// zeroNamesInFragment masks a later fragment, which has the ports of its first.
func zeroNamesInFragment(frame []byte, l *dissect.Layers) {
	if l.Flow.IsSession() {
		names.LocateInFragment(names.Ports{l.Flow.SrcPort, l.Flow.DstPort}, frame[l.Payload:l.End], func(name []byte) { clear(name) })
	}
}
