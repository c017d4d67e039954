package dissect

import "math/bits"

// Link types, from the registry at tcpdump.org.
const (
	linkNull          = 0
	linkEthernet      = 1
	linkPPP           = 9
	linkFDDI          = 10
	linkRawMostBSDs   = 12 // DLT_RAW, which old writers stored as it was
	linkRawOpenBSD    = 14
	linkPPPHDLC       = 50
	linkPPPoE         = 51
	linkRaw           = 101
	linkCiscoHDLC     = 104
	linkWifi          = 105
	linkFrameRelay    = 107
	linkLoop          = 108
	linkCooked        = 113
	linkPflog         = 117
	linkPrism         = 119
	linkRadiotap      = 127
	linkApplePktap    = 149 // one of those for private use
	linkAVS           = 163
	linkJuniper       = 178
	linkPPI           = 192
	linkERF           = 197
	linkPPPWithDir    = 204
	linkCiscoWithDir  = 205
	linkRelayWithDir  = 206
	linkIPv4          = 228
	linkIPv6          = 229
	linkNflog         = 239
	linkIPoIB         = 242
	linkPktap         = 258
	linkCooked2       = 276
	linkBroadcom      = 281
	linkBroadcomFirst = 282
	linkDSA           = 284
	linkEDSA          = 285
)

func (w *walker) byLinkType(linkType uint32) {
	switch linkType {
	case linkEthernet:
		w.next = ethernet
		if isMislabelledWifi(w.rest()) {
			w.next, w.decrypted = wifi, true
		}
	case linkRaw, linkRawMostBSDs, linkRawOpenBSD, linkIPv4, linkIPv6:
		w.byIPVersion()
	case linkNull, linkLoop:
		w.next = loopback
	case linkCooked:
		w.next = cooked
	case linkCooked2:
		w.next = cooked2
	case linkPPP, linkPPPHDLC:
		w.next = ppp
	case linkPPPWithDir, linkCiscoWithDir:
		w.next = direction
	case linkPPPoE:
		w.next = pppoe
	case linkCiscoHDLC:
		w.next = ciscoHDLC
	case linkFrameRelay:
		w.next = frameRelay
	case linkRelayWithDir:
		w.next = frameRelayDirection
	case linkFDDI:
		w.next = fddi
	case linkNflog:
		w.next = nflog
	case linkPflog:
		w.next = pflog
	case linkWifi:
		w.next = wifi
	case linkRadiotap:
		w.next = radiotap
	case linkPrism:
		w.next = prism
	case linkAVS:
		w.next = avs
	case linkPPI:
		w.next = ppi
	case linkPktap:
		w.next = pktap
	case linkApplePktap:
		w.next = pktap
		if !looksLikePktap(w.rest()) {
			w.finish(UnknownLink)
		}
	case linkERF:
		w.next = erf
	case linkJuniper:
		w.next = juniper
	case linkIPoIB:
		w.next = ipoib
	case linkBroadcomFirst:
		w.next = leadingTag
	case linkBroadcom:
		w.next, w.switchLink = ethernet, broadcomLink
	case linkDSA:
		w.next, w.switchLink = ethernet, dsaLink
	case linkEDSA:
		w.next, w.switchLink = ethernet, edsaLink
	default:
		w.finish(UnknownLink)
	}
}

// LinkName returns the name of a link type, or "" if it is not dissected.
func LinkName(linkType uint16) string {
	return map[uint16]string{
		linkNull: "BSD loopback", linkLoop: "OpenBSD loopback", linkEthernet: "Ethernet", linkFDDI: "FDDI",
		linkPPP: "PPP", linkPPPHDLC: "PPP in HDLC", linkPPPoE: "PPPoE", linkPPPWithDir: "PPP with direction",
		linkCiscoHDLC: "Cisco HDLC", linkCiscoWithDir: "Cisco HDLC with direction",
		linkFrameRelay: "Frame Relay", linkRelayWithDir: "Frame Relay with direction",
		linkRaw: "raw IP", linkRawMostBSDs: "raw IP", linkRawOpenBSD: "raw IP", linkIPv4: "raw IPv4", linkIPv6: "raw IPv6",
		linkCooked: "Linux cooked", linkCooked2: "Linux cooked v2", linkPflog: "pflog", linkNflog: "NFLOG",
		linkWifi: "802.11", linkPrism: "802.11 with Prism", linkRadiotap: "802.11 with radiotap", linkAVS: "802.11 with AVS",
		linkPPI: "PPI", linkPktap: "PKTAP", linkApplePktap: "PKTAP or private use", linkERF: "Endace ERF",
		linkJuniper: "Juniper Ethernet", linkIPoIB: "IP over InfiniBand",
		linkBroadcom: "Ethernet with a Broadcom tag", linkBroadcomFirst: "Ethernet after a Broadcom tag",
		linkDSA: "Ethernet with a DSA tag", linkEDSA: "Ethernet with an EDSA tag",
	}[linkType]
}

// Sizes of the two Linux cooked headers.
const (
	cookedSize  = 16
	cooked2Size = 20
)

func (w *walker) cooked(b []byte) {
	if w.skip(cookedSize) {
		w.byLinuxProtocol(be16(b[2:]), be16(b[14:]))
	}
}

func (w *walker) cooked2(b []byte) {
	if w.skip(cooked2Size) {
		w.byLinuxProtocol(be16(b[8:]), be16(b))
	}
}

// cookedAddress returns the sender's link-layer address, as far as b holds it.
func cookedAddress(k kind, b []byte) []byte {
	switch {
	case k == cooked && len(b) > 6:
		return part(b, 6, int(min(be16(b[4:]), 8)))
	case k == cooked2 && len(b) > 12:
		return part(b, 12, int(min(b[11], 8)))
	}
	return nil
}

// byLinuxProtocol follows a cooked header, whose protocol is an EtherType on
// most kinds of device.
func (w *walker) byLinuxProtocol(device, protocol uint16) {
	const (
		deviceGRE, deviceRadiotap, deviceNetlink = 778, 803, 824
		protocolEthernet, protocolLLC            = 3, 4
	)
	switch {
	case device == deviceNetlink:
		w.finish(NotIP)
	case device == deviceRadiotap:
		w.next = radiotap
	case protocol == protocolEthernet:
		w.next = ethernet
	case protocol == protocolLLC:
		w.next = llc
	case device == deviceGRE:
		w.byGREType(protocol, false)
	default:
		w.byEtherType(protocol)
	}
}

// loopback reads an address family in the byte order of whichever machine made
// the capture. Some systems put an EtherType or a PPP header there.
func (w *walker) loopback(b []byte) {
	if len(b) >= 2 && be16(b) == pppAddressAndControl {
		w.next = ppp
		return
	}
	if !w.skip(4) {
		return
	}
	family := be32(b)
	if family > 0xffff {
		family = bits.ReverseBytes32(family)
	}
	switch {
	case family > 0xffff:
		w.finish(NotIP)
	case family > maxEthernetLength:
		w.byEtherType(uint16(family))
	default:
		w.byAddressFamily(uint8(min(family, 0xff)))
	}
}

func (w *walker) byAddressFamily(family uint8) {
	switch family {
	case 2:
		w.byEtherType(typeIPv4)
	case 10, 23, 24, 26, 28, 30: // Linux, Windows, NetBSD and OpenBSD, Solaris, FreeBSD, macOS
		w.byEtherType(typeIPv6)
	default:
		w.finish(NotIP)
	}
}

func (w *walker) pflog(b []byte) {
	if !w.has(2) {
		return
	}
	if b[0] < 2 {
		w.finish(Malformed)
	} else if w.skip(roundUp(int(b[0]), 4)) {
		w.byAddressFamily(b[1])
	}
}

// ipoib reads the room that Linux keeps for InfiniBand's routing header, and the
// EtherType after it.
func (w *walker) ipoib(b []byte) {
	const routingSize = 40
	if w.skip(routingSize + 4) {
		w.byEtherType(be16(b[routingSize:]))
	}
}

// Types of NFLOG attribute.
const (
	nflogPacketHeader = 1
	nflogAddress      = 8
	nflogPayload      = 9
	nflogPrefix       = 10
	nflogLinkHeader   = 16
	nflogConnection   = 18
	nflogBridgeHeader = 21
)

func (w *walker) nflog(b []byte) {
	if !w.has(4) {
		return
	}
	start, size := nflogAttribute(b, nflogPayload)
	if size == 0 {
		w.finish(NotIP)
		return
	}
	w.skip(start)
	w.clip(size)
	// The bridge and ARP families name the protocol in another attribute.
	if at, size := nflogAttribute(b, nflogPacketHeader); size >= 2 && be16(b[at:]) != 0 {
		w.byEtherType(be16(b[at:]))
	} else {
		w.byAddressFamily(b[0])
	}
}

// nflogAttribute returns the place in b of the captured part of an attribute's
// value. Attributes are in the byte order of the machine that logged them,
// which shows in the first one's type, a small number.
func nflogAttribute(b []byte, want uint16) (start, size int) {
	for at := 4; at+4 <= len(b); {
		length, attribute := le16(b[at:]), le16(b[at+2:])
		if b[7]&0x3f != 0 {
			length, attribute = be16(b[at:]), be16(b[at+2:])
		}
		if length < 4 {
			break
		}
		if attribute&0x3fff == want {
			return at + 4, min(int(length), len(b)-at) - 4
		}
		at += roundUp(int(length), 4)
	}
	return 0, 0
}
