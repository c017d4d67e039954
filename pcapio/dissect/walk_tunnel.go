package dissect

func (w *walker) byTunnelProtocol(protocol uint8) {
	switch protocol {
	case protocolIPv4:
		w.byEtherType(typeIPv4)
	case protocolIPv6:
		w.byEtherType(typeIPv6)
	case protocolGRE:
		w.next = gre
	case protocolEtherIP:
		w.next = etherIP
	case protocolMPLS:
		w.next = mpls
	case protocolEthernet:
		w.next = ethernet
	case protocolL2TP:
		w.next = otherProtocol
		if w.tunnel.depth == innerDepth {
			w.next = l2tpInIP
		}
	default:
		w.next = otherProtocol
	}
}

// Flags of a GRE header.
const (
	greChecksum = 0x8000
	greRouting  = 0x4000
	greKey      = 0x2000
	greSequence = 0x1000
	greAck      = 0x0080 // in version 1, which PPTP uses
	greVersion  = 0x0007
)

// greFixedSize returns the size of a header without its route.
func greFixedSize(flags uint16) int {
	size := 4
	for _, field := range [...]uint16{greChecksum | greRouting, greKey, greSequence} {
		if flags&field != 0 {
			size += 4
		}
	}
	if flags&greVersion == 1 && flags&greAck != 0 {
		size += 4
	}
	return size
}

func (w *walker) gre(b []byte) {
	if !w.has(4) {
		return
	}
	flags := be16(b)
	if !w.skip(greFixedSize(flags)) {
		return
	}
	for more := flags&greRouting != 0; more; {
		entry := w.rest()
		if !w.has(4) || !w.skip(4+int(entry[3])) {
			return
		}
		more = entry[3] != 0
	}
	if w.at == w.end { // a keep-alive or a bare acknowledgement
		w.finish(Complete)
		return
	}
	w.byGREType(be16(b[2:]), flags&greSequence != 0)
}

func (w *walker) byGREType(protocol uint16, sequenced bool) {
	const (
		typeERSPAN, typeERSPAN3, typeWCCP = 0x88be, 0x22eb, 0x883e
		typeFrameRelay                    = 0x6559
		firstAruba, lastAruba             = 0x8200, 0x8370
	)
	switch {
	case protocol == typeERSPAN && !sequenced: // type I has no header
		w.next = ethernet
	case protocol == typeERSPAN || protocol == typeERSPAN3:
		w.next = erspan
	case protocol == typeFrameRelay:
		w.next = frameRelay
	case protocol == typeWCCP:
		// Only version 2 puts a header before the packet.
		if b := w.rest(); len(b) > 0 && b[0]>>4 == 4 || w.skip(4) {
			w.byIPVersion()
		}
	case protocol >= firstAruba && protocol <= lastAruba && protocol&0xf == 0:
		w.next = wifi
		w.padded = false
		w.swapped = false
	default:
		w.byEtherType(protocol)
	}
}

func (w *walker) erspan(b []byte) {
	const typeII, typeIII, frameEthernet, frameIP = 1, 2, 0, 2
	if !w.has(8) {
		return
	}
	switch b[0] >> 4 {
	case typeII:
		w.enter(8, ethernet)
	case typeIII:
		if !w.skip(12) || b[11]&1 != 0 && !w.skip(8) {
			return
		}
		switch b[10] >> 2 & 0x1f {
		case frameEthernet:
			w.next = ethernet
		case frameIP:
			w.byIPVersion()
		default:
			w.finish(NotIP)
		}
	default:
		w.finish(NotIP)
	}
}

// Flags in the first word of L2TP over UDP.
const (
	l2tpLength   = 0x4000
	l2tpSequence = 0x0800
	l2tpOffset   = 0x0200
	l2tpPriority = 0x0100
	l2tpVersion  = 0x000f
)

func looksLikeL2TPData(b []byte) bool {
	version := be16(b) &^ (l2tpLength | l2tpSequence | l2tpOffset | l2tpPriority)
	return version == 2 || version == 3
}

// l2tpFixedSize returns the size of a header without its padding, cookie or sublayer.
func l2tpFixedSize(flags uint16) int {
	if flags&l2tpVersion == 3 {
		return 8
	}
	size := 6
	if flags&l2tpLength != 0 {
		size += 2
	}
	if flags&l2tpSequence != 0 {
		size += 4
	}
	if flags&l2tpOffset != 0 {
		size += 2
	}
	return size
}

func (w *walker) l2tp(b []byte) {
	flags := be16(b)
	switch size := l2tpFixedSize(flags); {
	case flags&l2tpVersion == 3:
		w.skip(size)
		w.l2tpPseudowire()
	case flags&l2tpOffset == 0:
		w.enter(size, ppp)
	case w.has(size):
		w.enter(size+int(be16(b[size-2:])), ppp)
	}
}

// l2tpInIP reads version 3 without UDP, where session 0 is the control channel.
func (w *walker) l2tpInIP(b []byte) {
	switch {
	case !w.skip(4):
	case be32(b) == 0:
		w.finish(Complete)
	default:
		w.l2tpPseudowire()
	}
}

// l2tpPseudowire finds the frame inside L2TPv3. Its type, a cookie of 0, 4 or 8 bytes
// and a sublayer of 0 or 4 bytes are negotiated elsewhere, so each combination is tried.
func (w *walker) l2tpPseudowire() {
	const maxCookie, sublayer = 8, 4
	for size := 0; size <= maxCookie+sublayer; size += 4 {
		switch b := part(w.rest(), size, len(w.frame)); {
		case fillsWithIP(b) && (b[0]>>4 == 6 || checksumIsRight(part(b, 0, ipv4HeaderSize(b)))):
			w.skip(size)
			w.byIPVersion()
			return
		case looksLikePPP(b):
			w.enter(size, ppp)
			return
		case looksLikeEthernet(b):
			w.enter(size, ethernet)
			return
		}
	}
	w.finish(NotIP)
}

// looksLikePPP reports whether b starts with IP in PPP or in Cisco HDLC.
func looksLikePPP(b []byte) bool {
	if len(b) < 5 {
		return false
	}
	switch be32(b) {
	case 0xff030021, 0xff030057, 0x0f000800, 0x0f0086dd:
		return true
	}
	return (be16(b) == 0x0021 || be16(b) == 0x0057) && fillsWithIP(b[2:])
}
