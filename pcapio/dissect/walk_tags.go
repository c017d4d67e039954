package dissect

// This file reads the tags and wrappers that switches add to an Ethernet frame.

// A switchLink is a link type on which a switch chip's tag follows the two
// addresses, with no EtherType to tell it by.
type switchLink uint8

const (
	plainLink switchLink = iota
	broadcomLink
	dsaLink
	edsaLink // its EtherType can be set to anything
)

func (w *walker) ethernet(b []byte) {
	const addresses = 12
	switch w.switchLink {
	case plainLink:
		w.typeOrLengthAfter(b, addresses)
	case broadcomLink:
		w.enter(addresses, shortTag)
	case dsaLink:
		w.enter(addresses, dsa)
	case edsaLink:
		w.enter(ethernetSize, edsa)
	}
	w.switchLink = plainLink // frames inside tunnels have no such tag
}

// vlanOf returns the VLAN that a header names, if it does. A Marvell switch
// turns the 802.1Q tag of a frame into its own DSA tag.
func vlanOf(k kind, b []byte) (id uint16, ok bool) {
	const dsaWasTagged = 0x20
	switch {
	case k == vlan && len(b) >= 2:
		return vlanID(b), true
	case k == dsa && len(b) >= 4 && b[0]&dsaWasTagged != 0:
		return vlanID(b[2:]), true
	}
	return 0, false
}

func vlanID(tag []byte) uint16 { return be16(tag) & 0xfff }

func (w *walker) arista(b []byte) {
	const timestamp, format64, format48 = 1, 1, 2
	switch {
	case !w.has(4):
	case be16(b) == timestamp && b[3]>>4 == format64:
		w.typeOrLengthAfter(b, 4+8)
	case be16(b) == timestamp && b[3]>>4 == format48:
		w.typeOrLengthAfter(b, 4+6)
	default:
		w.finish(NotIP)
	}
}

// A MACsec tag has flags, the length of a short frame, a packet number, and
// perhaps a channel, which is a MAC address and a port.
const (
	macsecSize       = 6
	macsecHasChannel = 0x20
	macsecEncrypted  = 0x08
)

func (w *walker) macsec(b []byte) {
	const channelSize, shortLength = 8, 0x3f
	if !w.skip(macsecSize) || b[0]&macsecHasChannel != 0 && !w.skip(channelSize) {
		return
	}
	if b[0]&macsecEncrypted != 0 {
		w.finish(NotIP)
		return
	}
	if length := b[1] & shortLength; length != 0 {
		w.clip(int(length))
	}
	w.typeOrLengthAfter(w.rest(), 0)
}

// nshSize is that of a network service header without its context.
const nshSize = 8

func (w *walker) nsh(b []byte) {
	if !w.has(nshSize) {
		return
	}
	if size := 4 * int(b[1]&0x3f); b[0]>>6 != 0 || size < nshSize {
		w.finish(Malformed)
	} else if w.skip(size) {
		w.byNextProtocol(b[3])
	}
}

// byNextProtocol follows the numbers that NSH and VXLAN-GPE share.
func (w *walker) byNextProtocol(next uint8) {
	switch next {
	case 1, 2:
		w.byIPVersion()
	case 3:
		w.next = ethernet
	case 4:
		w.next = nsh
	case 5:
		w.next = mpls
	default:
		w.finish(NotIP)
	}
}
