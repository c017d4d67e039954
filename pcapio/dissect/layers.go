package dissect

// An Addr is an IP address in network order. An IPv4 address fills the first
// four bytes and the rest are zero.
type Addr [16]byte

// A Flow is one direction of a conversation. It has no padding and no
// pointers, so that it can be hashed and compared as plain memory.
type Flow struct {
	Src, Dst Addr
	// For ICMP and ICMPv6 the ports are the type and its counterpart or code,
	// as Community ID defines them.
	SrcPort, DstPort uint16
	Version          uint8 // 4 or 6; 0 if the packet has no IP header
	Protocol         uint8
	Ports            PortKind
}

// PortKind says what a flow's port fields hold. It is as wide as it is to
// leave no padding in Flow.
type PortKind uint16

// The kinds of port.
const (
	NoPorts    PortKind = iota // another protocol, or its header was not captured
	RealPorts                  // TCP, UDP or SCTP
	PairedICMP                 // a request or reply type, which has a counterpart
	OneWayICMP                 // any other type, with its code
)

// IP protocol numbers.
const (
	ICMP   = 1
	TCP    = 6
	UDP    = 17
	ICMPv6 = 58
	SCTP   = 132
)

// IsSession reports whether the flow is TCP or UDP with known ports.
func (f *Flow) IsSession() bool {
	return f.Ports == RealPorts && f.Protocol != SCTP
}

// Layers is what the dissector found in one frame. Offsets count from the
// start of the frame.
type Layers struct {
	// Flow comes from the first TCP or UDP header and the IP header around it,
	// or else from the innermost IP header.
	Flow Flow

	// OuterIP and IP are where the outermost IP header and Flow's begin. They
	// mean nothing if Flow.Version is 0. In a fragment that has been given the
	// flow of its first fragment, IP is the fragment's own header.
	OuterIP, IP uint32
	// Transport is where Flow's IP header and its extensions end. Payload is
	// where the TCP or UDP header ends, and equals Transport if there is none.
	// End is where the shortest enclosing length ends, or the captured bytes.
	// Transport <= Payload <= End <= len(frame).
	Transport, Payload, End uint32

	// VNI is the network of the innermost VXLAN or Geneve header entered.
	VNI uint32
	// VLAN holds the first two tags' identifiers, outermost first; 0 if absent.
	VLAN [2]uint16
	// Carrier holds the source and destination ports of the outermost IP header,
	// if Carried is set: that header's UDP is a tunnel, and Flow lies inside it.
	Carrier [2]uint16
	Carried bool

	TCPFlags uint8
	// Fragment marks a frame in which some IP header is that of a fragment.
	Fragment Fragment
	// Stop says why Flow.Version is 0, or why a flow has no ports.
	Stop Stop
}

// Fragment is a set of flags; it is 0 for a whole datagram.
type Fragment uint8

// Both flags are set when the first fragment of a tunnel holds a later
// fragment of the datagram inside.
const (
	FirstFragment Fragment = 1 << iota
	LaterFragment
)

// Stop is the reason that dissection ended short of a transport header.
type Stop uint8

// The reasons to stop.
const (
	Complete    Stop = iota // the frame was understood as far as it goes
	UnknownLink             // the link type is not supported
	NotIP                   // the frame carries something else, or is encrypted
	Malformed               // a header is cut short or contradicts itself
	TooDeep                 // more than 16 nested headers
)

// Tunnel says how far into tunnels the dissector looks. WithPorts makes further
// values, so compare its Depth with the constants.
type Tunnel uint8

// The depths.
const (
	TunnelDefault Tunnel = iota // IP-in-IP and GRE, up to the first TCP or UDP header
	TunnelInner                 // also the tunnels over UDP, and L2TP
	TunnelOuter                 // stop at the first IP header
)
