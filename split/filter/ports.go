package filter

import "github.com/capsplit/capsplit/pcapio/dissect"

// A portSet has a bit for each port. Clients' ports are looked up all over it, so it
// has to fit in the L1 cache.
type portSet [1 << 16 / 64]uint64

func newPortSet(ranges []PortRange) *portSet {
	s := new(portSet)
	for _, r := range ranges {
		for port := int(r.First); port <= int(r.Last); port++ {
			s[port/64] |= 1 << (port % 64)
		}
	}
	return s
}

func (s *portSet) hasEnd(f *dissect.Flow) bool {
	return f.Ports == dissect.RealPorts && s.hasEither(f.SrcPort, f.DstPort)
}

func (s *portSet) hasEither(src, dst uint16) bool {
	return (s[src/64]>>(src%64)|s[dst/64]>>(dst%64))&1 != 0
}
