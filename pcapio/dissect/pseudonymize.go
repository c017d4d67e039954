package dissect

import "encoding/binary"

// A Pseudonymizer replaces the MAC and IP addresses that a Masker would zero. A
// checksum that was right stays right, even if the frame holds only a part of
// what it covers. Like a Masker, it zeroes what it cannot parse.
type Pseudonymizer struct {
	Pseudonyms *Pseudonyms
	// Tunnel gives the added ports. Its depth does not matter.
	Tunnel Tunnel
}

// Pseudonymize rewrites frame and the flow in l, which must describe it. It
// returns Complete, or the reason why a part of the frame could not be parsed.
func (p *Pseudonymizer) Pseudonymize(linkType uint16, frame []byte, l *Layers) Stop {
	// The flow is mapped on its own, since that of a later fragment may come
	// from another frame.
	p.PseudonymizeFlow(&l.Flow)
	if canRewriteFast(linkType, frame, p.Tunnel, l) && p.pseudonymizeFast(frame, l) {
		return Complete
	}
	return p.pseudonymizeGeneral(linkType, frame, l)
}

// PseudonymizeFlow replaces a flow's addresses.
func (p *Pseudonymizer) PseudonymizeFlow(f *Flow) {
	switch f.Version {
	case 4:
		binary.BigEndian.PutUint32(f.Src[:], p.Pseudonyms.IPv4(be32(f.Src[:])))
		binary.BigEndian.PutUint32(f.Dst[:], p.Pseudonyms.IPv4(be32(f.Dst[:])))
	case 6:
		p.Pseudonyms.IP(f.Src[:])
		p.Pseudonyms.IP(f.Dst[:])
	}
}

func (p *Pseudonymizer) pseudonymizeGeneral(linkType uint16, frame []byte, l *Layers) Stop {
	r := rewriter{pseudonyms: p.Pseudonyms, mask: opaque, layers: *l}
	r.rewrite(linkType, frame, p.Tunnel)
	return r.stop
}
