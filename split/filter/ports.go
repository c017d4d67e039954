package filter

import "github.com/capsplit/capsplit/pcapio/dissect"

// A portSet holds 1 for each of its ports. A byte is quicker to test than a bit,
// and traffic touches few of them.
type portSet [1 << 16]uint8

func newPortSet(ranges []PortRange) *portSet {
	s := new(portSet)
	for _, r := range ranges {
		for port := int(r.First); port <= int(r.Last); port++ {
			s[port] = 1
		}
	}
	return s
}

func (s *portSet) hasEnd(f *dissect.Flow) bool {
	return f.Ports == dissect.RealPorts && s.hasEither(f.SrcPort, f.DstPort)
}

func (s *portSet) hasEither(src, dst uint16) bool { return s[src]|s[dst] != 0 }
