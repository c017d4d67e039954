package edit

import "github.com/capsplit/capsplit/pcapio"

// A bareCopier copies packets without their comments and hashes, for one goroutine.
type bareCopier struct {
	bare *pcapio.Bare
	// recent spares most lookups of an interface's bare twin.
	recent [8]struct{ original, bare *pcapio.Interface }
}

// replace appends a bare copy of the packet to records, and points the packet at it.
func (c *bareCopier) replace(records []byte, packet *pcapio.Packet) []byte {
	recent := &c.recent[packet.Interface.Index%uint32(len(c.recent))]
	if recent.original != packet.Interface {
		recent.original, recent.bare = packet.Interface, c.bare.Interface(packet.Interface)
	}
	start := len(records)
	records = pcapio.AppendBare(records, *packet)
	packet.Record, packet.Interface = records[start:], recent.bare
	return records
}
