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

// ends is 1 if the flow has one of the ports, and otherwise 0.
func (s *portSet) ends(f *dissect.Flow) uint8 {
	var hasPorts uint8
	if f.Ports == dissect.RealPorts {
		hasPorts = 1
	}
	return hasPorts & (s[f.SrcPort] | s[f.DstPort])
}

func (s *portSet) hasEnd(f *dissect.Flow) bool { return s.ends(f) != 0 }

// selectFrom returns the indexes of the packets that have one of the ports, in
// selected, which has room for all. No branch depends on a packet.
func (s *portSet) selectFrom(packets []dissect.Layers, selected []uint32) []uint32 {
	count := 0
	for i := range packets {
		selected[count] = uint32(i)
		count += int(s.ends(&packets[i].Flow))
	}
	return selected[:count]
}
