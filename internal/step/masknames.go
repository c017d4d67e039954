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
	names.Locate(protocol == dissect.TCP, names.Ports{srcPort, dstPort}, payload, func(name []byte) {
		clear(name)
		found = true
	})
	return found
}

// zeroInLaterFragment goes by the ports of the first fragment.
func (n *nameMask) zeroInLaterFragment(frame []byte, layers *dissect.Layers) {
}
