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
	if le32(frame[12:16])&0xffffff != 0x450008 || le32(frame[20:24])&0xff3f != 0 || (1<<TCP|1<<UDP)>>uint(frame[23])&1 == uint32(0) {
		return nil
	}
	return (*Ends)(frame[26:38])
}

// Ports returns the source and destination ports.
func (e *Ends) Ports() (src, dst uint16) { return be16(e[8:]), be16(e[10:]) }

// Addresses returns the source and destination addresses.
func (e *Ends) Addresses() (src, dst [4]byte) { return [4]byte(e[:4]), [4]byte(e[4:8]) }
