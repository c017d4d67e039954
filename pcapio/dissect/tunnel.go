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
		if w.tunnel.Depth() == TunnelInner {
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
		firstAruba, lastAruba             = 0x8200, 0x8370
	)
	switch {
	case protocol == typeERSPAN && !sequenced: // type I has no header
		w.next = ethernet
	case protocol == typeERSPAN || protocol == typeERSPAN3:
		w.next = erspan
	case protocol == typeWCCP:
		// Only version 2 puts a header before the packet.
		if b := w.rest(); len(b) > 0 && b[0]>>4 == 4 || w.skip(4) {
			w.byIPVersion()
		}
	case protocol >= firstAruba && protocol <= lastAruba && protocol&0xf == 0:
		w.next, w.padded, w.swapped = wifi, false, false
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
