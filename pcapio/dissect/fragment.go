package dissect

import "encoding/binary"

// A Datagram identifies the fragments that belong together. It has no padding
// and no pointers.
type Datagram struct {
	Src, Dst Addr
	ID       uint32
	Version  uint8
	// Protocol is 0 in IPv6, whose fragments need not agree on it.
	Protocol uint8
	_        [2]uint8
}

// A Piece is the part of a datagram that one fragment holds.
type Piece struct {
	Datagram Datagram
	// Offset and Length are in bytes. Length is what the header declares, even
	// if less was captured.
	Offset, Length uint32
	// Start is where the data begins in the frame, or where the frame ends if
	// it is cut short of that.
	Start uint32
	More  bool
	// Network is a hash of the VLAN tags and VNIs around the fragment, or 0 if there are none.
	Network uint32
}

// AppendPieces appends a Piece for each fragmented IP header that Dissect
// passes in frame, outermost first. An atomic fragment is a whole datagram.
func AppendPieces(dst []Piece, linkType uint16, frame []byte, tunnel Tunnel) []Piece {
	var w walker
	var ip []byte
	var network uint32
	w.begin(linkType, frame, tunnel)
	for h := w.step(); h.kind != none; h = w.step() {
		b := w.bytes(h)
		if w.isValidIP(h) {
			ip = b
		}
		if id, ok := vlanOf(h.kind, b); ok {
			network = network<<12 ^ network>>20 ^ uint32(id)
		} else if h.kind == vxlan || h.kind == geneve {
			network = network<<24 ^ network>>8 ^ be32(b[4:])>>8
		}
		offset, more := fragmentOffset(h.kind, b)
		if offset == 0 && !more {
			continue
		}
		dst = append(dst, Piece{})
		piece := &dst[len(dst)-1] // filled in place, since a copy would wait for the many small stores
		datagram, size := &piece.Datagram, fragmentSize
		datagram.Version = copyHosts(&datagram.Src, &datagram.Dst, ip)
		if h.kind == ipv4 {
			datagram.ID = uint32(be16(b[4:]))
			datagram.Protocol = b[9]
			size = ipv4HeaderSize(b)
		} else {
			datagram.ID = be32(b[4:])
		}
		piece.Offset, piece.Length = offset, uint32(max(w.datagramEnd-int64(h.start+size), 0))
		piece.Start, piece.Network, piece.More = uint32(w.at), network, more
	}
	return dst
}

// MakeWhole turns the outermost IP header of a first fragment into that of a whole datagram
// with so many bytes of data. It reports false if they are more than a datagram can have.
// IPv6 keeps its fragment header, as an atomic fragment does.
func MakeWhole(linkType uint16, frame []byte, dataLength uint32) bool {
	var w walker
	var ip []byte
	w.begin(linkType, frame, TunnelOuter)
	for h := w.step(); h.kind != none; h = w.step() {
		b := w.bytes(h)
		if w.isValidIP(h) {
			ip = frame[h.start:]
		}
		if _, more := fragmentOffset(h.kind, b); !more {
			continue
		}
		length := uint32(len(ip)-len(frame[w.at:])) + dataLength
		if h.kind == ipv4 {
			binary.BigEndian.PutUint16(ip[2:], uint16(length))
			binary.BigEndian.PutUint16(ip[6:], be16(ip[6:])&^ipv4More)
			clear(ip[10:12])
			binary.BigEndian.PutUint16(ip[10:], ^uint16(sumOf(frame[h.start:w.at])%modulus))
		} else {
			length -= ipv6Size
			binary.BigEndian.PutUint16(ip[4:], uint16(length))
			clear(b[2:4])
		}
		setLinkLengths(linkType, frame, len(frame)-len(ip), w.at+int(dataLength)-len(frame))
		return length <= 0xffff
	}
	return false
}

// fragmentOffset returns a header's fragment offset in bytes, and its more-fragments
// flag. For a whole datagram, and for any other kind of header, they are 0 and false.
func fragmentOffset(k kind, b []byte) (offset uint32, more bool) {
	switch {
	case k == ipv4 && isIPv4(b):
		field := be16(b[6:])
		return uint32(field&ipv4Offset) * 8, field&ipv4More != 0
	case k == ipv6Fragment && len(b) >= fragmentSize:
		field := be16(b[2:])
		return uint32(field & ipv6Offset), field&ipv6More != 0
	}
	return 0, false
}
