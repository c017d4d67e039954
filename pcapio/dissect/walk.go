package dissect

// maxHeaders is how many nested headers are read. A stack of tags or labels
// counts as one, and an IP header's extensions count with it.
const maxHeaders = 16

// A kind is a type of header.
type kind uint8

const (
	none kind = iota // the walk has ended

	// What a capture puts in front of the link header.
	radiotap
	prism
	avs
	ppi
	pktap
	erf
	juniper
	leadingTag // of a Broadcom switch

	// What a capture puts in place of the link header.
	direction
	frameRelayDirection
	cooked
	cooked2
	loopback
	nflog
	pflog
	ipoib

	// Link layers.
	ethernet
	fddi
	wifi
	wifiSubframe
	wifiMesh
	llc
	vlan
	shortTag // of four bytes: VN-Tag and Broadcom's
	portTag  // of six bytes: E-Tag, and Cisco's metadata and timestamp
	dsa
	edsa
	arista
	macsec
	nsh
	backbone
	fabricPath
	mpls
	pppoe
	ppp
	ciscoHDLC
	frameRelay

	// Network layers.
	arp
	ipv4
	ipv6
	ipv6Options
	ipv6Routing
	ipv6Fragment
	authentication

	// What IP carries.
	tcp
	udp
	sctp
	icmp
	icmpv6
	gre
	erspan
	etherIP
	l2tpInIP
	otherProtocol

	// What UDP carries.
	vxlan
	geneve
	gtp
	teredo
	capwap
	tzsp
	l2tp
)

// A walker steps through the headers of a frame, from the outside in. It is
// the only code that knows which header follows which.
type walker struct {
	frame  []byte
	tunnel Tunnel

	// next is the header that begins at offset at, and end is where the
	// shortest length around it ends. at <= end <= len(frame).
	next    kind
	at, end int
	// stop says why next is none.
	stop Stop
	// depth counts the headers read, up to maxDepth.
	depth, maxDepth int
	previous        kind

	// etherType and protocol are the last numbers that chose a header.
	etherType uint16
	protocol  uint8
	// version is that of the last IP header, and datagramEnd is where it says
	// that its datagram ends, which may be beyond the captured bytes.
	version     uint8
	datagramEnd int64

	// What the header before an 802.11 frame said about it: its body is aligned,
	// it ends in a check sequence, the bytes of its control field are swapped.
	padded, hasFCS, swapped bool
	// decrypted says that an 802.11 frame is in the clear, even if it is marked as protected.
	decrypted bool
	// switchLink says what the link type adds to the first Ethernet header.
	switchLink switchLink
}

// A header is one step of a walk.
type header struct {
	kind kind
	// start is where the header begins in the frame, and limit is where the
	// bytes that it and its contents may occupy end.
	start, limit int
}

// begin points a zero walker at the first header of frame.
func (w *walker) begin(linkType uint16, frame []byte, tunnel Tunnel) {
	w.frame = frame
	w.end = len(frame)
	w.tunnel = tunnel
	w.maxDepth = maxHeaders
	w.byLinkType(uint32(linkType))
}

// step reads the next header, which may turn out to be cut short or wrong.
// It returns a header of kind none once the walk has ended.
func (w *walker) step() header {
	h := header{w.next, w.at, w.end}
	if h.kind == none {
		return h
	}
	if w.nests(h.kind) {
		if w.depth == w.maxDepth {
			w.finish(TooDeep)
			return header{}
		}
		w.depth++
	}
	w.previous = h.kind
	w.read(h.kind, w.rest())
	return h
}

// nests reports whether a header of kind k counts towards the depth.
func (w *walker) nests(k kind) bool {
	switch k {
	case vlan:
		return w.previous != vlan
	case ipv6Options, ipv6Routing, ipv6Fragment, authentication:
		return false
	}
	return true
}

// read parses a header of kind k at the start of b. It is a switch, and not a table of
// functions, so that the walker can stay on the stack.
func (w *walker) read(k kind, b []byte) {
	switch k {
	case radiotap:
		w.radiotap(b)
	case prism:
		w.prism(b)
	case avs:
		w.avs(b)
	case ppi:
		w.ppi(b)
	case pktap:
		w.pktap(b)
	case erf:
		w.erf(b)
	case juniper:
		w.juniper(b)
	case direction:
		w.enter(1, ppp)
	case frameRelayDirection:
		w.enter(1, frameRelay)
	case cooked:
		w.cooked(b)
	case cooked2:
		w.cooked2(b)
	case loopback:
		w.loopback(b)
	case nflog:
		w.nflog(b)
	case pflog:
		w.pflog(b)
	case ipoib:
		w.ipoib(b)
	case ethernet:
		w.ethernet(b)
	case fddi:
		w.fddi(b)
	case wifi:
		w.wifi(b)
	case wifiSubframe:
		w.wifiSubframe(b)
	case wifiMesh:
		w.enter(meshControlSize(b), llc)
	case llc:
		w.llc(b)
	case vlan:
		w.typeOrLengthAfter(b, 2)
	case shortTag, dsa:
		w.typeOrLengthAfter(b, 4)
	case portTag:
		w.typeOrLengthAfter(b, 6)
	case edsa:
		w.enter(2, dsa)
	case arista:
		w.arista(b)
	case macsec:
		w.macsec(b)
	case nsh:
		w.nsh(b)
	case backbone, leadingTag:
		w.enter(4, ethernet)
	case mpls:
		w.mpls(b)
	case pppoe:
		w.pppoe(b)
	case ppp:
		w.ppp(b)
	case ciscoHDLC:
		w.ciscoHDLC(b)
	case frameRelay:
		w.frameRelay(b)
	case arp:
		w.finish(NotIP)
	case ipv4:
		w.ipv4(b)
	case ipv6:
		w.ipv6(b)
	case ipv6Options, ipv6Routing:
		w.extension(b, 8, 8)
	case ipv6Fragment:
		w.ipv6Fragment(b)
	case authentication:
		w.extension(b, 8, 4)
	case tcp:
		w.tcp(b)
	case udp:
		w.udp(b)
	case sctp, icmp, icmpv6, otherProtocol:
		w.finish(Complete)
	case gre:
		w.gre(b)
	case erspan:
		w.erspan(b)
	case etherIP, fabricPath:
		w.enter(2, ethernet)
	case vxlan:
		w.vxlan(b)
	case geneve:
		w.geneve(b)
	case gtp:
		w.gtp(b)
	case teredo:
		w.teredo(b)
	case capwap:
		w.capwap(b)
	case tzsp:
		w.tzsp(b)
	case l2tp:
		w.l2tp(b)
	case l2tpInIP:
		w.l2tpInIP(b)
	}
}

// rest returns the bytes that have not been stepped over.
func (w *walker) rest() []byte { return w.frame[w.at:w.end] }

// bytes returns h and what it encloses, as far as that was captured.
func (w *walker) bytes(h header) []byte { return w.frame[h.start:h.limit] }

// isValidIP reports whether h is an IP header whose addresses can be used.
func (w *walker) isValidIP(h header) bool {
	return h.kind == ipv4 && isIPv4(w.bytes(h)) || h.kind == ipv6 && isIPv6(w.bytes(h))
}

func (w *walker) finish(why Stop) { w.next, w.stop = none, why }

// has reports whether size bytes are left, and ends the walk if not. A negative
// size is a 32-bit length that overflowed an int.
func (w *walker) has(size int) bool {
	if size < 0 || size > w.end-w.at {
		w.finish(Malformed)
		return false
	}
	return true
}

// skip steps over size bytes. If there are fewer, it steps over those and ends
// the walk.
func (w *walker) skip(size int) bool {
	if !w.has(size) {
		w.at = w.end
		return false
	}
	w.at += size
	return true
}

// enter steps over size bytes to a header of kind k.
func (w *walker) enter(size int, k kind) {
	if w.skip(size) {
		w.next = k
	}
}

// clip makes what is left at most size bytes long.
func (w *walker) clip(size int) {
	if size < w.end-w.at {
		w.end = w.at + size
	}
}
