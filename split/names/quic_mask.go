package names

import "bytes"

// inQUIC zeroes all that is encrypted in Initial packets, whose keys anyone can
// derive, and the clear hello and its rejection in Google's early versions.
func (e *eraser) inQUIC(datagram []byte) {
	var packet longPacket
	for rest, ok := packet.parse(datagram); ok; rest, ok = packet.parse(rest) {
		if packet.initial {
			e.erase(packet.protected)
		}
	}
	const longestHeader, tagSize = 80, 4
	for _, tag := range [...]string{"CHLO", "REJ\x00"} {
		at := bytes.Index(datagram[:min(len(datagram), longestHeader)], []byte(tag))
		// The count of tags, and two bytes of padding, follow.
		if at >= 0 && at+2*tagSize <= len(datagram) && be24(datagram[at+tagSize+1:]) == 0 {
			e.erase(datagram[at+tagSize:])
		}
	}
}
