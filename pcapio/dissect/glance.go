package dissect

// Ends is a part of a frame: its two IPv4 addresses, followed by its two ports.
type Ends [12]byte

// Glance returns the ends of the commonest frame of all, unfragmented TCP or UDP
// in IPv4 without options on Ethernet, without filling in a Layers. It
// returns nil for any other. Unless the depth is TunnelInner, Dissect would find
// no other address or port in the frame, though it may find the frame malformed.
func Glance(linkType uint16, frame []byte) *Ends {
	if linkType != linkEthernet || len(frame) < ethernetSize+ipv4Size+4 {
		return nil
	}
	// From the Ethernet type on: 08 00 45. From the IP flags on: no fragment, any TTL.
	if le32(frame[12:16])&0xffffff != 0x450008 || le32(frame[20:24])&0xff3f != 0 || !isTCPOrUDP[frame[23]] {
		return nil
	}
	return (*Ends)(frame[26:38])
}

// isTCPOrUDP spares a branch that mixed traffic makes unpredictable.
var isTCPOrUDP = [256]bool{TCP: true, UDP: true}

// Ports returns the source and destination ports.
func (e *Ends) Ports() (src, dst uint16) { return be16(e[8:]), be16(e[10:]) }

// Addresses returns the source and destination addresses.
func (e *Ends) Addresses() (src, dst [4]byte) { return [4]byte(e[:4]), [4]byte(e[4:8]) }

// GlanceAtFlow is a stricter Glance, which also passes over one VLAN tag. If it
// returns ends, then they and the protocol are the Flow that Dissect would find at
// any depth but TunnelInner, and the frame is neither malformed nor a fragment.
func GlanceAtFlow(linkType uint16, frame []byte) (ends *Ends, protocol uint8) {
	const tagSize, headers = 4, ethernetSize + ipv4Size
	if len(frame) >= ethernetSize && be16(frame[12:14]) == typeVLAN {
		frame = frame[tagSize:]
	}
	if linkType != linkEthernet || len(frame) < headers+udpSize || le32(frame[12:16])&0xffffff != 0x450008 || be16(frame[20:22])&(ipv4More|ipv4Offset) != 0 {
		return nil, 0
	}
	segment := min(int(be16(frame[16:18])), len(frame)-ethernetSize) - ipv4Size
	protocol = frame[23]
	switch {
	case protocol == TCP && segment >= tcpSize && tcpHeaderSize(frame[headers:]) >= tcpSize:
	case protocol == UDP && segment >= udpSize && int(be16(frame[headers+4:headers+6])) >= segment:
	default:
		return nil, 0
	}
	return (*Ends)(frame[26:38]), protocol
}
