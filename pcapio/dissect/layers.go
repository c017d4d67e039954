package dissect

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

// Hosts returns the Src, Dst and Version of the outermost IP header of frame,
// which l must describe. It returns the zero Flow if there is none.
func (l *Layers) Hosts(frame []byte) Flow {
	var hosts Flow
	if l.Flow.Version != 0 {
		hosts.setHosts(frame[l.OuterIP:])
	}
	return hosts
}

// TCPSequence returns the sequence and acknowledgement numbers of frame, which
// l must describe. It reports false unless frame itself holds them, which a
// later fragment does not.
func (l *Layers) TCPSequence(frame []byte) (seq, ack uint32, ok bool) {
	if l.Flow.Protocol != TCP || l.Payload-l.Transport < 12 {
		return 0, 0, false
	}
	return be32(frame[l.Transport+4:]), be32(frame[l.Transport+8:]), true
}
