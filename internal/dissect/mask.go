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

	// opaque is the options and metadata whose meaning is not known.
	opaque

	// MaskAll is every kind of field.
	MaskAll = opaque - 1
)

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
// apart, it leaves what applications send as it is.
//
// It also zeroes each checksum that covers a masked field, because the sum of
// that field could be worked out from it.
type Masker struct {
	Fields Fields
	// Tunnel gives the added ports. Its depth does not matter.
	Tunnel Tunnel
	// ZeroNames does the work of MaskName on a TCP or UDP payload, and reports
	// whether it has changed anything.
	ZeroNames func(protocol uint8, srcPort, dstPort uint16, payload []byte) bool
}

// Mask masks frame, which l must describe unless it is zero. It returns Complete,
// or the reason why the frame may still hold a header that was not found.
func (m *Masker) Mask(linkType uint16, frame []byte, l *Layers) Stop {
	if isPlain(linkType, frame, m.Tunnel, l) {
		m.maskPlain(frame, l)
		return Complete
	}
	r := rewriter{mask: m.Fields & MaskAll, zeroNames: m.ZeroNames}
	r.rewrite(linkType, frame, m.Tunnel)
	return r.missed
}

// Mask is Masker.Mask for the usual ports and the fields of headers.
func Mask(linkType uint16, frame []byte, fields Fields) Stop {
	return (&Masker{Fields: fields}).Mask(linkType, frame, &Layers{})
}
