package expr

import (
	"bytes"
	"math/bits"
	"net/netip"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Need is a condition that an index can look up.
type Need struct {
	Kind NeedKind
	// Parts has two or more elements in AllOf and AnyOf, and none is Anything.
	Parts    []Need
	Network  netip.Prefix
	Ports    PortRange
	Protocol uint8
}

// A PortRange includes both of its ends.
type PortRange struct{ First, Last uint16 }

// NeedKind says which field of a Need applies.
type NeedKind uint8

// The kinds of Need.
const (
	Anything NeedKind = iota
	AllOf
	AnyOf
	InNetwork
	InPorts
	IsProtocol
)

// Need returns a condition that narrows a search: among the packets whose flow has
// ports, every one that the expression keeps meets it.
func (n *Node) Need() Need {
	switch n.op {
	case allOf, anyOf:
		return n.needOfParts()
	case hasAddress:
		if network, ok := n.network(); ok {
			return Need{Kind: InNetwork, Network: network}
		}
	case hasPort:
		ports := Need{Kind: InPorts, Ports: PortRange{n.first, n.last}}
		if n.number == 0 {
			return ports
		}
		return Need{Kind: AllOf, Parts: []Need{ports, {Kind: IsProtocol, Protocol: uint8(n.number)}}}
	case hasProtocol:
		if isInnermost(uint8(n.number)) {
			return Need{Kind: IsProtocol, Protocol: uint8(n.number)}
		}
	case compares:
		for _, need := range n.comparison.needs {
			if isInnermost(need.number) {
				return Need{Kind: IsProtocol, Protocol: need.number}
			}
		}
	}
	return Need{}
}

func (n *Node) needOfParts() Need {
	var parts []Need
	for _, part := range n.parts {
		if need := part.Need(); need.Kind != Anything {
			parts = append(parts, need)
		} else if n.op == anyOf {
			return Need{}
		}
	}
	switch {
	case len(parts) == 0:
		return Need{}
	case len(parts) == 1:
		return parts[0]
	case n.op == anyOf:
		return Need{Kind: AnyOf, Parts: parts}
	}
	return Need{Kind: AllOf, Parts: parts}
}

// isInnermost reports whether a packet that carries this protocol has it as
// its flow's. Another, such as GRE or AH, may have more inside.
func isInnermost(number uint8) bool {
	return hasPorts(number) || number == dissect.ICMP || number == dissect.ICMPv6
}

// network returns the address test as a prefix, unless its mask has gaps.
func (n *Node) network() (netip.Prefix, bool) {
	address := make([]byte, 4)
	if n.families == ipv6 {
		address = make([]byte, 16)
	}
	copy(address, n.address)
	length := 0
	for _, b := range n.mask {
		length += bits.OnesCount8(b)
	}
	addr, _ := netip.AddrFromSlice(address)
	return netip.PrefixFrom(addr, length), bytes.Equal(n.mask, maskOf(length, len(n.mask)))
}
