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

func (w *walker) gre(b []byte) {
	if !w.has(4) {
		return
	}
	flags, size := be16(b), 4
	for _, field := range [...]uint16{greChecksum | greRouting, greKey, greSequence} {
		if flags&field != 0 {
			size += 4
		}
	}
	if flags&greVersion == 1 && flags&greAck != 0 {
		size += 4
	}
	if !w.skip(size) {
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

// udpTunnel returns the kind of tunnel that payload belongs to, or none. Any
// client may happen to use a tunnel's port, so the payload must look right too.
func udpTunnel(srcPort, dstPort uint16, payload []byte) kind {
	if len(payload) < 8 {
		return none
	}
	for _, port := range [...]uint16{dstPort, srcPort} {
		if k := tunnelAtPort(port, payload); k != none {
			return k
		}
	}
	// Teredo peers talk to each other on any port.
	const teredoPrefix = 0x20010000
	if isIPv6(payload) && fillsWithIP(payload) && (be32(payload[8:]) == teredoPrefix || be32(payload[24:]) == teredoPrefix) {
		return teredo
	}
	return none
}

func tunnelAtPort(port uint16, b []byte) kind {
	const vxlanHasVNI, gtpVersion1, gtpUserData = 0x08, 0x30, 0xff
	switch {
	case (port == 4789 || port == 4790 || port == 8472) && b[0]&vxlanHasVNI != 0:
		return vxlan
	case port == 6081 && b[0]>>6 == 0:
		return geneve
	case port == 2152 && b[0]&0xf0 == gtpVersion1 && b[1] == gtpUserData:
		return gtp
	case port == 3544 && (be16(b) <= teredoAuthentication || b[0]>>4 == 6):
		return teredo
	case port == 5247 && b[0] == 0: // not encrypted
		return capwap
	}
	return none
}

// The functions below are given at least the 8 bytes that udpTunnel saw.

func (w *walker) vxlan(b []byte) {
	const hasNextProtocol = 0x04 // in the generic protocol extension
	w.skip(8)
	switch next := b[3]; {
	case b[0]&hasNextProtocol == 0 || next == 3:
		w.next = ethernet
	case next == 1 || next == 2:
		w.byIPVersion()
	case next == 5:
		w.next = mpls
	default:
		w.finish(NotIP)
	}
}

func (w *walker) geneve(b []byte) {
	if w.skip(8 + 4*int(b[0]&0x3f)) {
		w.byEtherType(be16(b[2:]))
	}
}

func (w *walker) gtp(b []byte) {
	const hasOptionalFields, hasExtension = 0x07, 0x04
	w.skip(8)
	if length := be16(b[2:]); length != 0 {
		w.clip(int(length))
	}
	if b[0]&hasOptionalFields != 0 && !w.skip(4) {
		return
	}
	// Each extension ends in the type of the next.
	for b[0]&hasExtension != 0 && w.frame[w.at-1] != 0 {
		if !w.has(1) || !w.skip(4*max(int(w.frame[w.at]), 1)) {
			return
		}
	}
	w.byIPVersion()
}

// The indicators that may come before the packet in Teredo.
const (
	teredoOrigin         = 0
	teredoAuthentication = 1
	teredoOriginSize     = 8
)

func (w *walker) teredo(b []byte) {
	if !w.skip(teredoAuthenticationSize(b)) {
		return
	}
	if b = w.rest(); len(b) >= 2 && be16(b) == teredoOrigin && !w.skip(teredoOriginSize) {
		return
	}
	w.byEtherType(typeIPv6)
}

func teredoAuthenticationSize(b []byte) int {
	if be16(b) != teredoAuthentication {
		return 0
	}
	return 13 + int(b[2]) + int(b[3])
}

// Flags in the first word of a CAPWAP header.
const (
	capwapNative    = 0x100
	capwapFragment  = 0x080
	capwapRadioMAC  = 0x010
	capwapKeepAlive = 0x008
)

func (w *walker) capwap(b []byte) {
	flags, size := be32(b), 4*int(b[1]>>3)
	if size < 8 || flags&capwapKeepAlive != 0 || flags&capwapFragment != 0 && be16(b[6:])>>3 != 0 {
		w.finish(NotIP)
		return
	}
	if flags&capwapNative == 0 {
		w.enter(size, ethernet)
		return
	}
	w.enter(size, wifi)
	// Cisco swaps the bytes of the control field, and others do not. The first
	// byte of a data frame has the type 2 and the version 0.
	inside := w.rest()
	w.padded = false
	w.swapped = len(inside) >= 2 && wifiControl(inside[0])&wifiTypeMask != wifiData &&
		(inside[0]&3 != 0 || wifiControl(inside[1])&wifiTypeMask == wifiData && inside[0] == 0)
}
