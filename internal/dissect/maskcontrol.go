package dissect

// This file masks the control messages of IP, whose bodies hold addresses and
// quote other packets.

// quote makes w go on into a packet that starts after size bytes.
func (w *walker) quote(size int) {
	if w.skip(size) {
		w.byIPVersion()
	}
}

func (f Fields) maskICMP(w *walker, b []byte) {
	const unreachable, quench, redirect, routerAdvertisement, timeExceeded, parameterProblem = 3, 4, 5, 9, 11, 12
	if len(b) == 0 {
		return
	}
	switch b[0] {
	case redirect:
		f.zero(MaskIP, b, 4, 4)
		fallthrough
	case unreachable, quench, timeExceeded, parameterProblem:
		f.zero(anyField, b, 2, 2)
		w.quote(8)
	case routerAdvertisement:
		f.zero(MaskIP, b, 2, 2)
		for i := 0; len(b) >= 8 && i < int(b[4]); i++ {
			f.zero(MaskIP, b, 8+4*i*int(b[5]), 4)
		}
	}
}

// ICMPv6 types.
const (
	lastICMPv6Error        = 4
	listenerQuery          = 130
	listenerReport         = 131
	listenerDone           = 132
	routerSolicitation     = 133
	routerAdvertisement    = 134
	neighbourSolicitation  = 135
	neighbourAdvertisement = 136
	icmpv6Redirect         = 137
	listenerReport2        = 143
)

func (f Fields) maskICMPv6(w *walker, b []byte) {
	if len(b) == 0 {
		return
	}
	covered := anyField
	switch b[0] {
	case listenerQuery, listenerReport, listenerDone:
		f.zero(MaskIP, b, 8, 16)
		f.zero(MaskIP, b, 28, len(b))
		covered = MaskIP
	case listenerReport2:
		f.maskGroupRecords(b, 16)
		covered = MaskIP
	case routerSolicitation:
		f.maskDiscoveryOptions(b, 8)
	case routerAdvertisement:
		f.maskDiscoveryOptions(b, 16)
	case neighbourSolicitation, neighbourAdvertisement:
		f.zero(MaskIP, b, 8, 16)
		f.maskDiscoveryOptions(b, 24)
	case icmpv6Redirect:
		f.zero(MaskIP, b, 8, 32)
		f.maskDiscoveryOptions(b, 40)
	default:
		if b[0] <= lastICMPv6Error {
			w.quote(8)
		} else {
			covered = MaskIP
		}
	}
	f.zero(covered, b, 2, 2)
}

// maskDiscoveryOptions masks the options that follow the first size bytes of a
// neighbour discovery message.
func (f Fields) maskDiscoveryOptions(b []byte, size int) {
	const sourceMAC, targetMAC, prefix, redirected, route, dnsServers, nat64Prefix = 1, 2, 3, 4, 24, 25, 38
	for at := size; at+2 <= len(b) && b[at+1] != 0; at += 8 * int(b[at+1]) {
		switch option := part(b, at, 8*int(b[at+1])); option[0] {
		case sourceMAC, targetMAC:
			f.zero(MaskMAC, option, 2, len(option))
		case prefix:
			f.zero(MaskIP, option, 16, 16)
		case route, dnsServers:
			f.zero(MaskIP, option, 8, len(option))
		case nat64Prefix:
			f.zero(MaskIP, option, 4, 12)
		case redirected:
			Mask(linkRaw, part(option, 8, len(option)), f)
		}
	}
}

// maskGroupRecords masks the groups and sources in a report of IGMPv3 or MLDv2.
func (f Fields) maskGroupRecords(b []byte, addressSize int) {
	for b = part(b, 8, len(b)); len(b) > 4; {
		addresses := (1 + int(be16(b[2:]))) * addressSize
		f.zero(MaskIP, b, 4, addresses)
		b = part(b, 4+addresses+4*int(b[1]), len(b))
	}
}

// maskOtherProtocol masks the protocols that only masking needs to know.
func (f Fields) maskOtherProtocol(w *walker, b []byte) {
	const igmp, dccp, pim, udpLite = 2, 33, 103, 136
	const igmpReport3, pimRegister = 0x22, 0x21
	switch {
	case len(b) == 0:
	case w.protocol == igmp && b[0] == igmpReport3:
		f.zero(MaskIP, b, 2, 2)
		f.maskGroupRecords(b, 4)
	case w.protocol == igmp:
		f.zero(MaskIP, b, 2, 6)
		f.zero(MaskIP, b, 12, len(b))
	case w.protocol == dccp, w.protocol == udpLite:
		f.zero(MaskPort, b, 0, 4)
		f.zero(MaskIP|MaskPort, b, 6, 2)
	case w.protocol == pim && b[0] == pimRegister:
		f.zero(anyField, b, 2, 2)
		w.quote(8)
	}
}
