package dissect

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
}

// AppendPieces appends a Piece for each fragmented IP header that Dissect
// passes in frame, outermost first. An atomic fragment is a whole datagram.
func AppendPieces(dst []Piece, linkType uint16, frame []byte, tunnel Tunnel) []Piece {
	var w walker
	var hosts Flow
	w.begin(linkType, frame, tunnel)
	for h := w.step(); h.kind != none; h = w.step() {
		b := w.bytes(h)
		if w.isValidIP(h) {
			hosts.setHosts(b)
		}
		offset, more := fragmentOffset(h.kind, b)
		if offset == 0 && !more {
			continue
		}
		datagram := Datagram{Src: hosts.Src, Dst: hosts.Dst, Version: hosts.Version}
		size := fragmentSize
		if h.kind == ipv4 {
			datagram.ID = uint32(be16(b[4:]))
			datagram.Protocol = b[9]
			size = ipv4HeaderSize(b)
		} else {
			datagram.ID = be32(b[4:])
		}
		length := max(w.datagramEnd-int64(h.start+size), 0)
		dst = append(dst, Piece{Datagram: datagram, Offset: offset, Length: uint32(length), Start: uint32(w.at), More: more})
	}
	return dst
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
