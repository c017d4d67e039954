package dissect

// This file reads what capturing systems put in front of the link header.

// isAtPreamble reports whether the next header describes the capture or the
// radio, and was not sent as a part of the frame.
func (w *walker) isAtPreamble() bool { return w.next >= radiotap && w.next <= leadingTag }

// Places in Apple's PKTAP header, whose numbers are little-endian.
const (
	pktapRecordType       = 4
	pktapLinkType         = 8
	pktapInterface        = 12
	pktapCommand          = 56
	pktapEffectiveCommand = 88
	pktapSize             = 108 // later systems append fields

	pktapHasPacket = 1
)

// looksLikePktap tells PKTAP from other uses of the private link type that
// macOS writes it under.
func looksLikePktap(b []byte) bool {
	const maxSize = 1024
	return len(b) >= pktapLinkType && le32(b) >= pktapSize && le32(b) <= maxSize && le32(b[pktapRecordType:]) <= pktapHasPacket
}

func (w *walker) pktap(b []byte) {
	switch {
	case !w.has(pktapInterface):
	case le32(b) < pktapSize:
		w.finish(Malformed)
	case !w.skip(int(le32(b))):
	case le32(b[pktapRecordType:]) != pktapHasPacket:
		w.finish(NotIP)
	default:
		w.byLinkType(le32(b[pktapLinkType:]))
	}
}

// An Endace ERF record is a header, a chain of extensions, and the frame:
//
//	time (8) | type | flags | record length (2) | losses (2) | wire length (2)
//
// The top bit of the type, and of each extension, says that an extension follows.
const (
	erfType          = 8
	erfWireLength    = 14
	erfSize          = 16
	erfExtensionSize = 8
	erfMore          = 0x80
)

func (w *walker) erf(b []byte) {
	if !w.skip(erfSize) {
		return
	}
	for more := b[erfType]&erfMore != 0; more; more = w.frame[w.at-erfExtensionSize]&erfMore != 0 {
		if !w.skip(erfExtensionSize) {
			return
		}
	}
	// Most types have variants in which the card notes a colour or a hash.
	switch b[erfType] &^ erfMore {
	case 2, 11, 16, 20:
		w.enter(2, ethernet)
	case 1, 10, 15, 19: // packet over SONET
		w.next = ppp
	case 5, 17: // the same, after a channel's number
		w.enter(4, ppp)
	case 22, 23:
		w.byIPVersion()
	case 27, 48: // metadata and padding
		w.finish(NotIP)
	default:
		w.finish(UnknownLink)
	}
	if length := be16(b[erfWireLength:]); length != 0 {
		w.clip(int(length)) // the record is padded
	}
}

const juniperHasExtensions = 0x80

func (w *walker) juniper(b []byte) {
	const magic, noLinkHeader = "MGC", 0x02
	if !w.has(4) {
		return
	}
	if string(b[:3]) != magic {
		w.finish(Malformed)
		return
	}
	w.skip(4)
	if b[3]&juniperHasExtensions != 0 && (!w.has(2) || !w.skip(2+int(be16(b[4:])))) {
		return
	}
	if b[3]&noLinkHeader == 0 {
		w.next = ethernet
		return
	}
	// A small number, in the router's byte order, stands for the link header.
	b = w.rest()
	if !w.skip(4) {
		return
	}
	switch b[0] | b[3] {
	case 4, 5, 8, 32:
		w.byEtherType(typeMPLS)
	default:
		w.byIPVersion()
	}
}
