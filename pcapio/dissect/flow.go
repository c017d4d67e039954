package dissect

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
)

// An Addr is an IP address in network order. An IPv4 address fills the first
// four bytes and the rest are zero.
type Addr [16]byte

// A Flow is one direction of a conversation. It has no padding and no
// pointers, so that it can be hashed and compared as plain memory.
type Flow struct {
	Src, Dst Addr
	// For ICMP and ICMPv6 the ports are the type and its counterpart or code,
	// as Community ID defines them.
	SrcPort, DstPort uint16
	Version          uint8 // 4 or 6; 0 if the packet has no IP header
	Protocol         uint8
	Ports            PortKind
}

// PortKind says what a flow's port fields hold. It has 16 bits so that Flow has no
// padding.
type PortKind uint16

// The kinds of port.
const (
	NoPorts    PortKind = iota // another protocol, or its header was not captured
	RealPorts                  // TCP, UDP or SCTP
	PairedICMP                 // a request or reply type, which has a counterpart
	OneWayICMP                 // any other type, with its code
)

// IP protocol numbers.
const (
	ICMP   = 1
	TCP    = 6
	UDP    = 17
	ICMPv6 = 58
	SCTP   = 132
)

// IsSession reports whether the flow is TCP or UDP with known ports.
func (f *Flow) IsSession() bool {
	return f.Ports == RealPorts && f.Protocol != SCTP
}

// setHosts makes f a flow that has only the addresses of a whole IP header.
func (f *Flow) setHosts(ip []byte) {
	*f = Flow{}
	f.Version = copyHosts(&f.Src, &f.Dst, ip)
}

// copyHosts fills two zero addresses from a whole IP header, and returns its version.
func copyHosts(src, dst *Addr, ip []byte) (version uint8) {
	if ip[0]>>4 == 6 {
		*src, *dst = Addr(ip[8:]), Addr(ip[24:])
		return 6
	}
	copy(src[:4], ip[12:16])
	copy(dst[:4], ip[16:20])
	return 4
}

// setICMP fills in the ports from an ICMP or ICMPv6 header, if it has its type
// and code.
func (f *Flow) setICMP(b []byte) bool {
	if len(b) < 2 {
		return false
	}
	f.SrcPort = uint16(b[0])
	f.DstPort = uint16(b[1])
	f.Ports = OneWayICMP
	if other, ok := icmpCounterpart(f.Protocol, b[0]); ok {
		f.DstPort = uint16(other)
		f.Ports = PairedICMP
	}
	return true
}

// The requests and replies that Community ID pairs.
var (
	icmpPairs   = [...][2]uint8{{8, 0}, {10, 9}, {13, 14}, {15, 16}, {17, 18}}
	icmpv6Pairs = [...][2]uint8{{128, 129}, {130, 131}, {133, 134}, {135, 136}, {139, 140}, {144, 145}}
)

func icmpCounterpart(protocol, icmpType uint8) (uint8, bool) {
	pairs := icmpPairs[:]
	if protocol == ICMPv6 {
		pairs = icmpv6Pairs[:]
	}
	for _, pair := range pairs {
		switch icmpType {
		case pair[0]:
			return pair[1], true
		case pair[1]:
			return pair[0], true
		}
	}
	return 0, false
}

// Session returns the flow that stands for both directions: the lower address
// comes first, then the lower port. A OneWayICMP flow is left as it is.
func (f *Flow) Session() (session Flow) {
	session.SetSession(f)
	return session
}

// SetSession sets f to of.Session() without an extra copy. It does not branch, because
// the direction of the next packet cannot be predicted.
func (f *Flow) SetSession(of *Flow) {
	swap := -of.reversed()
	swapIf(swap, (*[8]byte)(f.Src[:8]), (*[8]byte)(f.Dst[:8]), le64(of.Src[:8]), le64(of.Dst[:8]))
	swapIf(swap, (*[8]byte)(f.Src[8:]), (*[8]byte)(f.Dst[8:]), le64(of.Src[8:]), le64(of.Dst[8:]))
	change := (of.SrcPort ^ of.DstPort) & uint16(swap)
	f.SrcPort, f.DstPort = of.SrcPort^change, of.DstPort^change
	f.Version, f.Protocol, f.Ports = of.Version, of.Protocol, of.Ports
}

// swapIf stores a and b, exchanged if swap is all ones.
func swapIf(swap uint64, first, second *[8]byte, a, b uint64) {
	change := (a ^ b) & swap
	binary.LittleEndian.PutUint64(first[:], a^change)
	binary.LittleEndian.PutUint64(second[:], b^change)
}

// Reversed reports whether Session swaps the ends of f.
func (f *Flow) Reversed() bool { return f.reversed() != 0 }

// reversed returns 1 if the destination sorts before the source, and otherwise 0. It
// subtracts them and takes the borrow, to avoid branches.
func (f *Flow) reversed() uint64 {
	if f.Ports == OneWayICMP {
		return 0
	}
	_, borrow := bits.Sub64(uint64(f.DstPort), uint64(f.SrcPort), 0)
	_, borrow = bits.Sub64(be64(f.Dst[8:]), be64(f.Src[8:]), borrow)
	_, borrow = bits.Sub64(be64(f.Dst[:8]), be64(f.Src[:8]), borrow)
	return borrow
}

// SrcAddr returns the source address, which is not valid if Version is 0.
func (f *Flow) SrcAddr() netip.Addr { return f.addr(&f.Src) }

// DstAddr returns the destination address, which is not valid if Version is 0.
func (f *Flow) DstAddr() netip.Addr { return f.addr(&f.Dst) }

func (f *Flow) addr(a *Addr) netip.Addr {
	switch f.Version {
	case 4:
		return netip.AddrFrom4([4]byte(a[:]))
	case 6:
		return netip.AddrFrom16(*a)
	}
	return netip.Addr{}
}
