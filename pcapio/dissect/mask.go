package dissect

import (
	"fmt"
	"slices"
	"strings"
)

// Fields is a set of the kinds of field that a mask zeroes.
type Fields uint16

// The kinds of field. The first three are frozen.
const (
	MaskMAC Fields = 1 << iota
	MaskIP
	MaskPort
	MaskTTL      // with IPv6's hop limit and the TTL of MPLS
	MaskID       // of an IP datagram, with IPv6's flow label
	MaskSequence // of TCP, with acknowledgements and SACK
	MaskWindow
	MaskTimestamp // TCP's option
	MaskChecksum
	MaskName // server names, HTTP hosts and DNS names

	// opaque is all that is not parsed, and so may hold any other field: unknown
	// protocols and options, trailers, and text about the capturing machine.
	opaque

	// MaskAll is every kind of field.
	MaskAll = opaque - 1
)

// Identifies reports whether some of the fields tell who a host is. A mask of
// those also zeroes what it cannot parse.
func (f Fields) Identifies() bool { return f&(MaskMAC|MaskIP|MaskName) != 0 }

// FieldNames returns the words that ParseField knows. The last stands for all
// the others.
func FieldNames() []string {
	return []string{"mac", "ip", "port", "ttl", "ipid", "seq", "window", "tcpts", "checksum", "name", "shortcuts"}
}

// ParseField returns the fields that one word stands for, in any letter case.
func ParseField(word string) (Fields, error) {
	names := FieldNames()
	i := slices.Index(names, strings.ToLower(word))
	switch {
	case i < 0:
		return 0, fmt.Errorf("%q is not a field: use one of %s", word, strings.Join(names, ", "))
	case i == len(names)-1:
		return MaskAll, nil
	}
	return 1 << i, nil
}

// A Masker zeroes fields in every header of a frame: at any depth, in all
// tunnels, in packets that ICMP quotes, and in headers that are cut short. Names
// apart, it leaves what applications send as it is. If the fields identify hosts,
// it also zeroes what it cannot parse, and what follows an IP packet.
//
// It also zeroes each checksum that covers a masked field, because the sum of
// that field could be worked out from it.
type Masker struct {
	Fields Fields
	// Tunnel gives the added ports. Its depth does not matter.
	Tunnel Tunnel
	// ZeroNames masks the names in a TCP or UDP payload for MaskName, and reports
	// whether it has changed anything.
	ZeroNames func(Payload) bool
}

// A Payload is what one TCP or UDP header carries, at any depth of a frame.
type Payload struct {
	Flow Flow
	// SYN and Sequence are from a TCP header.
	SYN      bool
	Sequence uint32
	Bytes    []byte
}

// payloadOf makes a Payload. The transport header must have at least 8 bytes.
func payloadOf(hosts Flow, protocol uint8, header, payload []byte) Payload {
	p := Payload{Flow: hosts, Bytes: payload}
	p.Flow.Protocol = protocol
	p.Flow.Ports = RealPorts
	p.Flow.SrcPort = be16(header)
	p.Flow.DstPort = be16(header[2:])
	if protocol == TCP && len(header) >= tcpSize {
		p.SYN = header[13]&SYN != 0
		p.Sequence = be32(header[4:])
	}
	return p
}

// Mask masks frame, which l must describe unless it is zero. It returns Complete,
// or the reason why a part of the frame could not be parsed.
func (m *Masker) Mask(linkType uint16, frame []byte, l *Layers) Stop {
	if canRewriteFast(linkType, frame, m.Tunnel, l) && m.maskFast(frame, l) {
		return Complete
	}
	return m.maskGeneral(linkType, frame, l)
}

func (m *Masker) maskGeneral(linkType uint16, frame []byte, l *Layers) Stop {
	r := rewriter{mask: m.Fields & MaskAll, zeroNames: m.ZeroNames, layers: *l}
	if m.Fields.Identifies() {
		r.mask |= opaque
	}
	r.rewrite(linkType, frame, m.Tunnel)
	return r.stop
}

// Mask is Masker.Mask for the usual ports and the fields of headers.
func Mask(linkType uint16, frame []byte, fields Fields) Stop {
	return (&Masker{Fields: fields}).Mask(linkType, frame, &Layers{})
}
