package dissect

// EtherTypes.
const (
	typeIPv4       = 0x0800
	typeARP        = 0x0806
	typeBridged    = 0x6558
	typeRARP       = 0x8035
	typeVLAN       = 0x8100
	typeIPv6       = 0x86dd
	typePPP        = 0x880b
	typeMPLS       = 0x8847
	typeMPLSMulti  = 0x8848
	typePPPoE      = 0x8864
	typeJumboLLC   = 0x8870
	typeBroadcom   = 0x8874
	typeQinQ       = 0x88a8
	typeMACsec     = 0x88e5
	typeBackbone   = 0x88e7
	typeFabricPath = 0x8903
	typeCiscoMeta  = 0x8909
	typeVNTag      = 0x8926
	typeETag       = 0x893f
	typeNSH        = 0x894f
	typeCiscoTime  = 0x8988
	typeOldQinQ    = 0x9100
	typeOldQinQ2   = 0x9200
	typeOldQinQ3   = 0x9300
	typeArista     = 0xd28b
	typeEDSA       = 0xdada
)

const (
	ethernetSize = 14
	// maxEthernetLength is the most that a type field can mean as a length.
	maxEthernetLength    = 1500
	pppAddressAndControl = 0xff03
)

func kindOfEtherType(etherType uint16) kind {
	switch etherType {
	case typeIPv4:
		return ipv4
	case typeIPv6:
		return ipv6
	case typeARP, typeRARP:
		return arp
	case typeVLAN, typeQinQ, typeOldQinQ, typeOldQinQ2, typeOldQinQ3:
		return vlan
	case typeVNTag, typeBroadcom:
		return shortTag
	case typeEDSA:
		return edsa
	case typeArista:
		return arista
	case typeMACsec:
		return macsec
	case typeNSH:
		return nsh
	case typeFabricPath:
		return fabricPath
	case typeETag, typeCiscoMeta, typeCiscoTime:
		return portTag
	case typeBackbone:
		return backbone
	case typeMPLS, typeMPLSMulti:
		return mpls
	case typePPPoE:
		return pppoe
	case typePPP:
		return ppp
	case typeJumboLLC:
		return llc
	case typeBridged:
		return ethernet
	}
	return none
}

func (w *walker) byEtherType(etherType uint16) {
	// Some drivers label all IP as version 4.
	if etherType == typeIPv4 && w.at < w.end && w.frame[w.at]>>4 == 6 {
		etherType = typeIPv6
	}
	w.etherType = etherType
	w.next = kindOfEtherType(etherType)
	if w.next == none {
		w.stop = NotIP
	}
}

// typeOrLengthAfter reads a header that ends, after size bytes, in an EtherType
// or in the length of an LLC frame.
func (w *walker) typeOrLengthAfter(b []byte, size int) {
	if !w.skip(size + 2) {
		return
	}
	if value := be16(b[size:]); value > maxEthernetLength {
		w.byEtherType(value)
	} else {
		w.clip(int(value))
		w.next = llc
	}
}

const fddiSize = 13

func (w *walker) fddi(b []byte) {
	const formatMask, formatLLC = 0x70, 0x50
	w.enter(fddiSize, llc)
	if w.next == llc && b[0]&formatMask != formatLLC {
		w.finish(NotIP)
	}
}

// unnumbered is the control byte of an LLC frame that simply carries data.
const unnumbered = 3

func startsSNAP(b []byte) bool { return len(b) >= 3 && be16(b) == 0xaaaa && b[2] == unnumbered }

func (w *walker) llc(b []byte) {
	const ipSAPs = 0x0606
	switch {
	case startsSNAP(b):
		w.skip(3)
		w.snap(2)
	case len(b) >= 3 && be16(b) == ipSAPs && b[2] == unnumbered:
		w.skip(3)
		w.byEtherType(typeIPv4)
	default:
		w.finish(NotIP)
	}
}

// snap reads an organisation's number and its protocol. Links differ in the padding that
// they put before a bridged frame.
func (w *walker) snap(padding int) {
	const (
		ouiEtherType, ouiBridgeTunnel, ouiIEEE = 0, 0xf8, 0x0080c2
		bridgedWithFCS, bridged                = 1, 7
	)
	b := w.rest()
	if !w.skip(5) {
		return
	}
	switch oui, protocol := be32(b)>>8, be16(b[3:]); {
	case oui == ouiEtherType || oui == ouiBridgeTunnel:
		w.byEtherType(protocol)
	case oui == ouiIEEE && (protocol == bridged || protocol == bridgedWithFCS):
		w.enter(padding, ethernet)
	default:
		w.finish(NotIP)
	}
}

// mpls steps over a stack of labels. Nothing says what follows the last one, so that is
// guessed from its first bytes.
func (w *walker) mpls(b []byte) {
	for bottom := false; !bottom; b = b[4:] {
		if !w.skip(4) {
			return
		}
		bottom = b[2]&1 != 0
	}
	switch {
	case looksLikeEthernet(b) && !fillsWithIP(b):
		w.next = ethernet
	case len(b) > 0 && b[0]>>4 == 0:
		w.enter(4, ethernet) // after a pseudowire's control word
	default:
		w.byIPVersion()
	}
}

// looksLikeEthernet reports whether b has a known EtherType at the right offset,
// followed by a plausible header of that type.
func looksLikeEthernet(b []byte) bool {
	if len(b) < ethernetSize+4 {
		return false
	}
	switch inside := b[ethernetSize:]; kindOfEtherType(be16(b[12:])) {
	case ipv4:
		return inside[0]>>4 == 4 && inside[0]&0xf >= 5
	case ipv6:
		return inside[0]>>4 == 6
	case arp:
		return be16(inside[2:]) == typeIPv4
	case vlan:
		return isSignOfEthernet(be16(inside[2:]))
	case pppoe:
		return inside[0] == 0x11
	case mpls:
		return true
	}
	return false
}

// isSignOfEthernet reports whether an EtherType after a VLAN tag counts as evidence of
// Ethernet. The rarest do not: they would make more IP packets look like Ethernet, and
// change flows that stored indexes hold.
func isSignOfEthernet(etherType uint16) bool {
	switch etherType {
	case typeBroadcom, typeEDSA, typeArista, typeMACsec, typeNSH, typeCiscoTime:
		return false
	}
	return kindOfEtherType(etherType) != none
}

// fillsWithIP reports whether b starts like an IP header whose length is that
// of b, or, in case b is padded or cut short, whose checksum is right.
func fillsWithIP(b []byte) bool {
	switch {
	case len(b) >= ipv4Size && b[0]>>4 == 4:
		return int(be16(b[2:])) == len(b) || checksumIsRight(part(b, 0, ipv4HeaderSize(b)))
	case len(b) >= ipv6Size && b[0]>>4 == 6:
		return int(be16(b[4:])) == len(b)-ipv6Size
	}
	return false
}

func (w *walker) pppoe(b []byte) {
	if !w.skip(6) {
		return
	}
	if isDiscovery := b[1] != 0; isDiscovery {
		w.finish(NotIP)
		return
	}
	if length := be16(b[4:]); length != 0 {
		w.clip(int(length))
	}
	w.next = ppp
}

func (w *walker) ppp(b []byte) {
	const ciscoUnicast, ciscoBroadcast = 0x0f, 0x8f
	if len(b) > 0 && (b[0] == ciscoUnicast || b[0] == ciscoBroadcast) {
		w.ciscoHDLC(b)
		return
	}
	if len(b) >= 2 && be16(b) == pppAddressAndControl {
		w.skip(2)
		b = b[2:]
	}
	// A protocol number is odd, and may be sent without a leading zero byte.
	if len(b) > 0 && b[0]&1 != 0 {
		w.skip(1)
		w.byPPPProtocol(uint16(b[0]))
	} else if w.skip(2) {
		w.byPPPProtocol(be16(b))
	}
}

func (w *walker) byPPPProtocol(protocol uint16) {
	const pppBridged, macEthernet = 0x0031, 1
	switch b := w.rest(); {
	case protocol == 0x0021:
		w.byEtherType(typeIPv4)
	case protocol == 0x0057:
		w.byEtherType(typeIPv6)
	case protocol == 0x0281 || protocol == 0x0283:
		w.byEtherType(typeMPLS)
	case protocol == pppBridged && len(b) >= 2 && b[1] == macEthernet:
		w.enter(2, ethernet)
	default:
		w.finish(NotIP)
	}
}

func (w *walker) ciscoHDLC(b []byte) {
	if w.skip(4) {
		w.byEtherType(be16(b[2:]))
	}
}
