package dissect

// Flags in the first word of L2TP over UDP.
const (
	l2tpLength   = 0x4000
	l2tpSequence = 0x0800
	l2tpOffset   = 0x0200
	l2tpPriority = 0x0100
	l2tpVersion  = 0x000f
)

func looksLikeL2TPData(b []byte) bool {
	version := be16(b) &^ (l2tpLength | l2tpSequence | l2tpOffset | l2tpPriority)
	return version == 2 || version == 3
}

// l2tpFixedSize returns the size of a header without its padding, cookie or sublayer.
func l2tpFixedSize(flags uint16) int {
	if flags&l2tpVersion == 3 {
		return 8
	}
	size := 6
	if flags&l2tpLength != 0 {
		size += 2
	}
	if flags&l2tpSequence != 0 {
		size += 4
	}
	if flags&l2tpOffset != 0 {
		size += 2
	}
	return size
}

func (w *walker) l2tp(b []byte) {
	flags := be16(b)
	switch size := l2tpFixedSize(flags); {
	case flags&l2tpVersion == 3:
		w.skip(size)
		w.l2tpPseudowire()
	case flags&l2tpOffset == 0:
		w.enter(size, ppp)
	case w.has(size):
		w.enter(size+int(be16(b[size-2:])), ppp)
	}
}

// l2tpInIP reads version 3 without UDP, where session 0 is the control channel.
func (w *walker) l2tpInIP(b []byte) {
	switch {
	case !w.skip(4):
	case be32(b) == 0:
		w.finish(Complete)
	default:
		w.l2tpPseudowire()
	}
}

// l2tpPseudowire finds the frame of version 3. The two ends have agreed on its
// type, on a cookie of 0, 4 or 8 bytes and on a sublayer of 0 or 4, so all three
// are told by looks.
func (w *walker) l2tpPseudowire() {
	const maxCookie, sublayer = 8, 4
	for size := 0; size <= maxCookie+sublayer; size += 4 {
		switch b := part(w.rest(), size, len(w.frame)); {
		case fillsWithIP(b) && (b[0]>>4 == 6 || checksumIsRight(part(b, 0, ipv4HeaderSize(b)))):
			w.skip(size)
			w.byIPVersion()
			return
		case looksLikePPP(b):
			w.enter(size, ppp)
			return
		case looksLikeEthernet(b):
			w.enter(size, ethernet)
			return
		}
	}
	w.finish(NotIP)
}

// looksLikePPP reports whether b starts with IP in PPP or in Cisco HDLC.
func looksLikePPP(b []byte) bool {
	if len(b) < 5 {
		return false
	}
	switch be32(b) {
	case 0xff030021, 0xff030057, 0x0f000800, 0x0f0086dd:
		return true
	}
	return (be16(b) == 0x0021 || be16(b) == 0x0057) && fillsWithIP(b[2:])
}
