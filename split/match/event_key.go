package match

import (
	"cmp"
	"fmt"
	"iter"
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// anyPort stands for a port that an event does not give.
const anyPort = -1

// An end is an address with a port. For ICMP, the sender's port is the type and the other's the code.
type end struct {
	address netip.Addr
	port    int32
}

func (e end) withAnyPort() end { return end{e.address, anyPort} }

func (e end) String() string {
	if e.port == anyPort {
		return e.address.String()
	}
	return netip.AddrPortFrom(e.address, uint16(e.port)).String()
}

// An eventKey is what an event says of its session.
type eventKey struct {
	lower, higher end
	protocol      protocol
	// isPairedICMP marks a key for requests and replies, which share a session whatever their code.
	isPairedICMP bool
}

func keyOf(a, b end, p protocol) eventKey {
	if cmp.Or(a.address.Compare(b.address), cmp.Compare(a.port, b.port)) > 0 {
		a, b = b, a
	}
	return eventKey{lower: a, higher: b, protocol: p}
}

func pairedICMPKey(sender, receiver end) eventKey {
	key := keyOf(sender, receiver.withAnyPort(), dissect.ICMP)
	key.isPairedICMP = true
	return key
}

// keysOfEvent returns the keys under which an event's session finds it.
func keysOfEvent(source, destination end, p protocol) []eventKey {
	keys := []eventKey{keyOf(source, destination, p)}
	if p == dissect.ICMP && source.port != anyPort {
		keys = append(keys, pairedICMPKey(source, destination))
	}
	return keys
}

// keyShapes says which kinds of vague key a set has. Most have none, and a session then needs one lookup.
type keyShapes struct{ anyPort, anyProtocol bool }

func (s *keyShapes) add(key eventKey) {
	s.anyPort = s.anyPort || !key.isPairedICMP && (key.lower.port == anyPort || key.higher.port == anyPort)
	s.anyProtocol = s.anyProtocol || key.protocol >= anyProtocol
}

// keysOfFlow yields each key that an event about a flow's session may have.
func (s keyShapes) keysOfFlow(flow *dissect.Flow) iter.Seq[eventKey] {
	return func(yield func(eventKey) bool) {
		a, b := end{flow.SrcAddr(), int32(flow.SrcPort)}, end{flow.DstAddr(), int32(flow.DstPort)}
		if flow.Ports == dissect.PairedICMP && (!yield(pairedICMPKey(a, b)) || !yield(pairedICMPKey(b, a))) {
			return
		}
		pairs := [][2]end{{a, b}, {a.withAnyPort(), b}, {a, b.withAnyPort()}, {a.withAnyPort(), b.withAnyPort()}}
		if !s.anyPort {
			pairs = pairs[:1]
		}
		protocols := []protocol{protocolOf(flow.Protocol), anyProtocol, otherProtocol}
		if !s.anyProtocol {
			protocols = protocols[:1]
		} else if !protocols[0].isOther() {
			protocols = protocols[:2]
		}
		for _, pair := range pairs {
			for _, p := range protocols {
				if !yield(keyOf(pair[0], pair[1], p)) {
					return
				}
			}
		}
	}
}

// ends returns the source and the destination of an event that has a protocol.
func (f *eventFields) ends(p protocol) (both [2]end, err error) {
	ports := [2]string{f.text[sourcePort], f.text[destinationPort]}
	switch {
	case p == dissect.ICMP && f.text[icmpType] != "":
		ports = [2]string{f.text[icmpType], f.text[icmpCode]}
	case p == dissect.TCP, p == dissect.UDP:
	case p == dissect.ICMP, p == dissect.SCTP, p == anyProtocol:
		if p != anyProtocol && ports == [2]string{"0", "0"} { // a sensor that has not read them logs zeros
			ports = [2]string{}
		}
	default:
		ports = [2]string{}
	}
	for i, text := range [...]string{f.text[sourceAddress], f.text[destinationAddress]} {
		address, ok := filter.ParseAddress(refang(text))
		if !ok {
			return both, fmt.Errorf("%s in the event is not an address", quote(text))
		}
		both[i] = end{address.Unmap(), anyPort}
		if ports[i] == "" {
			continue
		}
		port, err := strconv.ParseUint(ports[i], 10, 16)
		if err != nil {
			return both, fmt.Errorf("%s in the event is not a port", quote(ports[i]))
		}
		both[i].port = int32(port)
	}
	if packed := both[1].port; p == dissect.ICMP && packed > 0xff { // NetFlow puts type and code into one port
		both[0].port, both[1].port = packed>>8, packed&0xff
	}
	return both, nil
}
