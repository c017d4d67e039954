package dissect

// Nearly all traffic is an unfragmented TCP or UDP packet without IP options, behind a
// link header of fixed size. The fast path reads such a frame in three steps:
//
//	link       Ethernet, or what skipFixedLink knows
//	network    isSimpleIPv4 or isIPv6
//	transport  isSimpleTCP or isSimpleUDP
//
// FastEnds, FastFlow and Dissect take as many of them as their answers need. Every
// other frame takes the general path, the walker, which would give the same result.

// skipFixedLink steps over a common link header and up to two VLAN tags, whose
// identifiers it stores. It returns where they end and the type of what follows,
// which is 0 if the frame needs the walker.
func skipFixedLink(linkType uint16, frame []byte, vlans *[2]uint16) (end int, etherType uint16) {
	const lastSimpleDevice = 772 // loopback; the tunnels and radios come after it
	if len(frame) < ipv4Size+udpSize {
		return 0, 0
	}
	switch linkType {
	case linkEthernet:
		end = ethernetSize
		etherType = be16(frame[12:])
	case linkCooked:
		if be16(frame[2:]) <= lastSimpleDevice {
			end = cookedSize
			etherType = be16(frame[14:])
		}
	case linkCooked2:
		if be16(frame[8:]) <= lastSimpleDevice {
			end = cooked2Size
			etherType = be16(frame)
		}
	case linkRaw, linkRawMostBSDs, linkRawOpenBSD, linkIPv4, linkIPv6:
		if frame[0]>>4 == 4 {
			return 0, typeIPv4
		}
		return 0, typeIPv6
	}
	for i := 0; i < len(vlans) && (etherType == typeVLAN || etherType == typeQinQ); i++ {
		vlans[i] = vlanID(frame[end:])
		etherType = be16(frame[end+2:])
		end += 4
	}
	return end, etherType
}

// isSimpleIPv4 reports whether an IPv4 header has no options, and its packet is not a fragment.
func isSimpleIPv4(ip *[ipv4Size]byte) bool {
	const fragmentBits = 0xff3f // ipv4More and ipv4Offset, with the bytes swapped
	return ip[0] == 0x45 && le16(ip[6:8])&fragmentBits == 0
}

// isSimpleTCP reports whether a segment, which ends with its IP packet, has a well-formed TCP header.
func isSimpleTCP(segment []byte) bool {
	return len(segment) >= tcpSize && tcpHeaderSize(segment) >= tcpSize
}

// isSimpleUDP reports whether a segment has a UDP header whose length covers all of it.
func isSimpleUDP(segment []byte) bool {
	return len(segment) >= udpSize && int(be16(segment[4:6])) >= len(segment)
}

// isSimpleEthernet reports whether a frame is simple IPv4 on untagged Ethernet, with room for two ports.
func isSimpleEthernet(linkType uint16, frame []byte) bool {
	return linkType == linkEthernet && len(frame) >= ethernetSize+ipv4Size+4 && be16(frame[12:14]) == typeIPv4 &&
		isSimpleIPv4((*[ipv4Size]byte)(frame[ethernetSize:]))
}

// Ends is a part of a frame: its two IPv4 addresses, followed by its two ports.
type Ends [12]byte

// Ports returns the source and destination ports.
func (e *Ends) Ports() (src, dst uint16) { return be16(e[8:]), be16(e[10:]) }

// Addresses returns the source and destination addresses.
func (e *Ends) Addresses() (src, dst [4]byte) { return [4]byte(e[:4]), [4]byte(e[4:8]) }

// FastEnds returns the ends of TCP or UDP in simple IPv4 on untagged Ethernet, and nil
// for any other frame. Unless the depth is TunnelInner, Dissect would find no other
// address or port in the frame, though it may find the frame malformed.
func FastEnds(linkType uint16, frame []byte) *Ends {
	if isSimpleEthernet(linkType, frame) && isTCPOrUDP[frame[ethernetSize+9]] {
		return (*Ends)(frame[ethernetSize+12:])
	}
	return nil
}

// isTCPOrUDP saves a branch that mixed traffic makes unpredictable.
var isTCPOrUDP = [256]bool{TCP: true, UDP: true}

// FastFlow is FastEnds for a well-formed frame, which may have one VLAN tag. If it
// returns ends, they and the protocol are the Flow that Dissect would find at any
// depth but TunnelInner.
func FastFlow(linkType uint16, frame []byte) (ends *Ends, protocol uint8) {
	const tagSize, transport = 4, ethernetSize + ipv4Size
	if len(frame) >= ethernetSize && be16(frame[12:14]) == typeVLAN {
		frame = frame[tagSize:]
	}
	if !isSimpleEthernet(linkType, frame) {
		return nil, 0
	}
	ip := (*[ipv4Size + 4]byte)(frame[ethernetSize:])
	end := min(ethernetSize+int(be16(ip[2:4])), len(frame))
	if end <= transport {
		return nil, 0
	}
	protocol = ip[9]
	if segment := frame[transport:end]; protocol == TCP && isSimpleTCP(segment) || protocol == UDP && isSimpleUDP(segment) {
		return (*Ends)(ip[12:]), protocol
	}
	return nil, 0
}

// Dissect describes frame, overwriting all of out.
func Dissect(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	*out = Layers{}
	// Untagged Ethernet is read here, because skipFixedLink is too large to inline.
	start := ethernetSize
	etherType := uint16(0)
	if linkType == linkEthernet && len(frame) >= ethernetSize {
		etherType = be16(frame[12:])
	}
	if etherType != typeIPv4 && etherType != typeIPv6 {
		start, etherType = skipFixedLink(linkType, frame, &out.VLAN)
	}

	ip := frame[start:]
	var ipSize, length int
	var protocol uint8
	switch {
	case etherType == typeIPv4 && len(ip) >= ipv4Size && isSimpleIPv4((*[ipv4Size]byte)(ip)):
		out.Flow.Version = 4
		*(*[4]byte)(out.Flow.Src[:]) = [4]byte(ip[12:16])
		*(*[4]byte)(out.Flow.Dst[:]) = [4]byte(ip[16:20])
		ipSize = ipv4Size
		length = int(be16(ip[2:4]))
		protocol = ip[9]
	case etherType == typeIPv6 && isIPv6(ip):
		out.Flow.Version = 6
		out.Flow.Src = Addr(ip[8:24])
		out.Flow.Dst = Addr(ip[24:40])
		ipSize = ipv6Size
		length = ipv6Size + int(be16(ip[4:6]))
		protocol = ip[6]
	}

	length = min(length, len(ip))
	out.OuterIP, out.IP = uint32(start), uint32(start)
	out.Transport = uint32(start + ipSize)
	out.End = uint32(start + length)
	segment := ip[ipSize:max(ipSize, length)]
	headerSize := udpSize
	switch {
	case protocol == TCP && isSimpleTCP(segment):
		headerSize = min(len(segment), tcpHeaderSize(segment))
		out.TCPFlags = segment[13]
	case protocol == UDP && isSimpleUDP(segment) && tunnel.depth != innerDepth:
	default:
		dissectGeneral(linkType, frame, tunnel, out)
		return
	}
	out.Flow.SrcPort, out.Flow.DstPort = be16(segment[0:2]), be16(segment[2:4])
	out.Flow.Protocol, out.Flow.Ports = protocol, RealPorts
	out.Payload = out.Transport + uint32(headerSize)
}
