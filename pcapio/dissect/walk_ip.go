package dissect

// Sizes of headers without options.
const (
	ipv4Size     = 20
	ipv6Size     = 40
	fragmentSize = 8
	tcpSize      = 20
	udpSize      = 8
)

// IP protocol numbers that only the walk needs.
const (
	protocolHopByHop    = 0
	protocolIPv4        = 4
	protocolIPv6        = 41
	protocolRouting     = 43
	protocolFragment    = 44
	protocolGRE         = 47
	protocolAH          = 51
	protocolDestination = 60
	protocolEtherIP     = 97
	protocolL2TP        = 115
	protocolMPLS        = 137
	protocolEthernet    = 143
)

// The parts of the fields that place a fragment.
const (
	ipv4More, ipv4Offset = 0x2000, 0x1fff
	ipv6More, ipv6Offset = 0x0001, 0xfff8
)

func (w *walker) byIPVersion() {
	if !w.has(1) {
		return
	}
	switch w.frame[w.at] >> 4 {
	case 4:
		w.byEtherType(typeIPv4)
	case 6:
		w.byEtherType(typeIPv6)
	default:
		w.finish(NotIP)
	}
}

func ipv4HeaderSize(b []byte) int { return int(b[0]&0xf) * 4 }

// isIPv4 reports whether b starts with an IPv4 header that has its addresses
// and does not contradict itself.
func isIPv4(b []byte) bool {
	if len(b) < ipv4Size || b[0]>>4 != 4 {
		return false
	}
	size := ipv4HeaderSize(b)
	length := int(be16(b[2:]))
	return size >= ipv4Size && (length >= size || length == 0)
}

func isIPv6(b []byte) bool { return len(b) >= ipv6Size && b[0]>>4 == 6 }

func (w *walker) ipv4(b []byte) {
	if !isIPv4(b) {
		w.finish(Malformed)
		return
	}
	w.version = 4
	w.protocol = b[9]
	w.endDatagram(int64(be16(b[2:])))
	if !w.skip(ipv4HeaderSize(b)) {
		return
	}
	if be16(b[6:])&ipv4Offset != 0 {
		w.finish(Complete) // a later fragment has no further headers
		return
	}
	w.byProtocol(b[9])
}

func (w *walker) ipv6(b []byte) {
	if !isIPv6(b) {
		w.finish(Malformed)
		return
	}
	w.version = 6
	w.skip(ipv6Size)
	length := uint32(be16(b[4:]))
	if length == 0 && b[6] == protocolHopByHop {
		length = jumboLength(b[ipv6Size:])
	}
	w.endDatagram(int64(length))
	w.byProtocol(b[6])
}

// endDatagram applies the length in an IP header. With segmentation offload that is 0,
// and the packet fills the frame.
func (w *walker) endDatagram(length int64) {
	if length == 0 {
		w.dropFCS()
		length = int64(w.end - w.at)
	}
	w.datagramEnd = int64(w.at) + length
	w.end = int(min(int64(w.end), w.datagramEnd))
}

// jumboLength returns the length in a hop-by-hop header's jumbo option, or 0.
func jumboLength(b []byte) uint32 {
	const optionJumbo = 0xc2
	if value := ipv6Option(b, optionJumbo); len(value) == 4 {
		return be32(value)
	}
	return 0
}

// ipv6Option returns what was captured of an option's value, given a
// hop-by-hop or destination options header.
func ipv6Option(b []byte, want uint8) []byte {
	const pad1 = 0
	if len(b) < 2 {
		return nil
	}
	for b = part(b, 2, 6+8*int(b[1])); len(b) >= 2; {
		switch b[0] {
		case want:
			return part(b, 2, int(b[1]))
		case pad1:
			b = b[1:]
		default:
			b = part(b, 2+int(b[1]), len(b))
		}
	}
	return nil
}

// extension steps over a header whose second byte counts units beyond its
// smallest size.
func (w *walker) extension(b []byte, smallest, unit int) {
	if w.has(2) && w.skip(smallest+unit*int(b[1])) {
		w.byProtocol(b[0])
	}
}

func (w *walker) ipv6Fragment(b []byte) {
	if !w.skip(fragmentSize) {
		return
	}
	if be16(b[2:])&ipv6Offset != 0 {
		w.protocol = b[0]
		w.finish(Complete)
		return
	}
	w.byProtocol(b[0])
}

func (w *walker) byProtocol(protocol uint8) {
	w.protocol = protocol
	switch {
	case protocol == TCP:
		w.next = tcp
	case protocol == UDP:
		w.next = udp
	case protocol == ICMP:
		w.next = icmp
	case protocol == ICMPv6:
		w.next = icmpv6
	case protocol == SCTP:
		w.next = sctp
	case protocol == protocolAH:
		w.next = authentication
	case w.version == 6 && (protocol == protocolHopByHop || protocol == protocolDestination):
		w.next = ipv6Options
	case w.version == 6 && protocol == protocolRouting:
		w.next = ipv6Routing
	case w.version == 6 && protocol == protocolFragment:
		w.next = ipv6Fragment
	case w.tunnel.depth == outerDepth:
		w.next = otherProtocol
	default:
		w.byTunnelProtocol(protocol)
	}
}

// tcp steps to the payload. A header that is cut short, or shorter than it can
// be, has none.
func (w *walker) tcp(b []byte) {
	size := len(b)
	if len(b) >= tcpSize && tcpHeaderSize(b) >= tcpSize {
		size = min(size, tcpHeaderSize(b))
	}
	w.skip(size)
	w.finish(Complete)
}

func tcpHeaderSize(b []byte) int { return int(b[12]>>4) * 4 }

func (w *walker) udp(b []byte) {
	w.skip(min(len(b), udpSize))
	w.finish(Complete)
	if len(b) < udpSize {
		return
	}
	// The length is 0 in a jumbogram, and where a card was to fill it in.
	if length := int(be16(b[4:])); length != 0 {
		w.clip(max(length-udpSize, 0))
	}
	if w.tunnel.depth == innerDepth {
		w.next = w.tunnel.inUDP(be16(b), be16(b[2:]), w.rest())
	}
}
