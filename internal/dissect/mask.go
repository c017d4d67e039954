package dissect

import (
	"hash/crc32"
	"math"
)

// Fields is a set of the kinds of field that Mask zeroes.
type Fields uint8

// The kinds of field.
const (
	MaskMAC Fields = 1 << iota
	MaskIP
	MaskPort
)

// Mask zeroes fields in every header of frame: at any depth, in all tunnels, in
// packets that ICMP quotes, and in headers that are cut short. It leaves what
// applications send as it is.
//
// It also zeroes each checksum that covers a masked field, because the sum of
// that field could be worked out from it.
//
// A tunnel over UDP is known by its port, so dissect a frame before masking it.
func Mask(linkType uint16, frame []byte, fields Fields) {
	var w walker
	w.begin(linkType, frame, TunnelInner)
	w.deepest = math.MaxInt
	fields.maskRest(&w)
}

// maskRest masks each header after w has read it, so that the walk is not led
// astray by the zeros.
func (f Fields) maskRest(w *walker) {
	for h := w.step(); h.kind != none; h = w.step() {
		if h.kind == wifiSubframe {
			f.maskAggregate(w, h)
			return
		}
		f.maskLink(w, h)
		f.maskNetwork(w, h)
	}
}

// zero clears what was captured of a field, if it is of a kind in f.
func (f Fields) zero(kinds Fields, b []byte, start, size int) {
	if f&kinds != 0 {
		clear(part(b, start, size))
	}
}

const anyField = MaskMAC | MaskIP | MaskPort

func (f Fields) maskLink(w *walker, h header) {
	switch b := w.bytes(h); h.kind {
	case ethernet:
		f.zero(MaskMAC, b, 0, 12)
	case fddi:
		f.zero(MaskMAC, b, 1, 12)
	case cooked, cooked2:
		f.maskCooked(h.kind, b)
	case nflog:
		start, size := nflogAttribute(b, nflogAddress)
		f.zero(MaskMAC, b, start+4, size-4)
		start, size = nflogAttribute(b, nflogLinkHeader)
		f.zero(MaskMAC, b, start, min(size, 12))
	case pflog:
		// OpenBSD logs the addresses and ports from before translation.
		const sizeWithAddresses = 100
		if len(b) > 0 && b[0] >= sizeWithAddresses {
			f.zero(MaskIP, b, 64, 32)
			f.zero(MaskPort, b, 96, 4)
		}
	case wifi:
		f.maskWifi(w, b)
	case wifiMesh:
		f.zero(MaskMAC, b, 6, meshControlSize(b)-6)
	case capwap:
		if be32(b)&capwapRadioMAC != 0 && len(b) > 8 {
			f.zero(MaskMAC, b[:w.at-h.start], 9, int(b[8]))
		}
	}
}

// maskCooked masks the sender's address. On a tunnel device that is an IP
// address, and the unused end of the field may hold stale bytes of another.
func (f Fields) maskCooked(k kind, b []byte) {
	kinds, start := MaskMAC, 6
	if size := len(cookedAddress(k, b)); size == 4 || size == 8 {
		kinds |= MaskIP
	}
	if k == cooked2 {
		start = 12
	}
	f.zero(kinds, b, start, 8)
}

func (f Fields) maskWifi(w *walker, b []byte) {
	if len(b) < 2 {
		return
	}
	const subtypeMask, reassociation, wrapper = 0xf0, 0x20, 0x70
	// Only a right check sequence tells a whole frame from one cut short.
	isOutermost := w.version == 0
	if body := len(b) - fcsSize; w.hasFCS && isOutermost && body > 0 && crc32.ChecksumIEEE(b[:body]) == le32(b[body:]) {
		f.zero(anyField, b, body, fcsSize)
	}
	frame := w.wifiFrameOf(b)
	switch subtype := frame.control & subtypeMask; {
	case frame.is(wifiData):
		f.zero(MaskMAC, b, wifiAddress1, 18)
		f.zero(MaskMAC, b, wifiAddress4, frame.addressesEnd()-wifiAddress4)
	case frame.is(wifiManagement):
		f.zero(MaskMAC, b, wifiAddress1, 18)
		if subtype == reassociation {
			f.zero(MaskMAC, b, 28, 6) // the access point being left
		}
	case frame.is(wifiControlType) && subtype == wrapper:
		f.zero(MaskMAC, b, wifiAddress1, 6)
		f.zero(MaskMAC, b, wifiAddress3, 6)
	default:
		f.zero(MaskMAC, b, wifiAddress1, 12)
	}
}

// maskAggregate masks the subframe that w has entered, and those after it.
func (f Fields) maskAggregate(w *walker, h header) {
	outside := *w
	for {
		next := h.start + roundUp(w.end-h.start, 4)
		f.zero(MaskMAC, w.bytes(h), 0, 12)
		f.maskRest(w)
		if next+fcsSize >= h.limit {
			return
		}
		*w = outside
		w.next, w.at, w.end = wifiSubframe, next, h.limit
		h = w.step()
	}
}

func (f Fields) maskNetwork(w *walker, h header) {
	switch b := w.bytes(h); h.kind {
	case arp:
		f.maskARP(b)
	case ipv4:
		f.zero(MaskIP, b, 10, 10) // the checksum and both addresses
		if len(b) > ipv4Size {
			f.maskIPv4Options(part(b, ipv4Size, ipv4HeaderSize(b)-ipv4Size))
		}
	case ipv6:
		f.zero(MaskIP, b, 8, 32)
	case ipv6Options:
		const homeAddress = 0xc9
		f.zero(MaskIP, ipv6Option(b, homeAddress), 0, 16)
	case ipv6Routing:
		if len(b) >= 2 {
			f.zero(MaskIP, b, 8, 8*int(b[1]))
		}
	case tcp:
		f.zero(MaskPort, b, 0, 4)
		f.zero(MaskIP|MaskPort, b, 16, 2)
		f.maskTCPOptions(part(b, tcpSize, w.at-h.start-tcpSize))
	case udp:
		f.zero(MaskPort, b, 0, 4)
		f.zero(MaskIP|MaskPort, b, 6, 2)
		if w.next != none {
			f.zero(anyField, b, 6, 2)
		}
	case sctp:
		f.zero(MaskPort, b, 0, 4)
		f.zero(MaskPort, b, 8, 4)
	case gre:
		if len(b) >= 2 && be16(b)&greChecksum != 0 {
			f.zero(anyField, b, 4, 2)
		}
	case teredo:
		if origin := part(b, teredoAuthenticationSize(b), teredoOriginSize); len(origin) >= 2 && be16(origin) == teredoOrigin {
			f.zero(MaskPort, origin, 2, 2)
			f.zero(MaskIP, origin, 4, 4)
		}
	case icmp:
		f.maskICMP(w, b)
	case icmpv6:
		f.maskICMPv6(w, b)
	case otherProtocol:
		f.maskOtherProtocol(w, b)
	}
}

func (f Fields) maskARP(b []byte) {
	if len(b) < 8 {
		return
	}
	hardware, protocol := int(b[4]), int(b[5])
	for _, start := range [...]int{8, 8 + hardware + protocol} {
		f.zero(MaskMAC, b, start, hardware)
		f.zero(MaskIP, b, start+hardware, protocol)
	}
}

// nextOption splits the first option off those of an IPv4 or TCP header.
func nextOption(b []byte) (option, rest []byte) {
	const endOfOptions, padding = 0, 1
	for len(b) > 0 && b[0] == padding {
		b = b[1:]
	}
	if len(b) < 2 || b[0] == endOfOptions || b[1] < 2 {
		return nil, nil
	}
	option = part(b, 0, int(b[1]))
	return option, b[len(option):]
}

func (f Fields) maskIPv4Options(b []byte) {
	const recordRoute, timestamp, traceroute, looseRoute, strictRoute, directedBroadcast = 7, 68, 82, 131, 137, 149
	for option, rest := nextOption(b); option != nil; option, rest = nextOption(rest) {
		switch option[0] {
		case recordRoute, looseRoute, strictRoute:
			f.zero(MaskIP, option, 3, len(option))
		case traceroute:
			f.zero(MaskIP, option, 8, 4)
		case directedBroadcast:
			f.zero(MaskIP, option, 2, len(option))
		case timestamp:
			for at := 4; at < len(option) && option[3]&0xf != 0; at += 8 {
				f.zero(MaskIP, option, at, 4)
			}
		}
	}
}

// maskTCPOptions masks the further addresses that multipath TCP announces.
func (f Fields) maskTCPOptions(b []byte) {
	const multipath, addAddress = 30, 3
	for option, rest := nextOption(b); option != nil; option, rest = nextOption(rest) {
		if option[0] != multipath || len(option) < 4 || option[2]>>4 != addAddress {
			continue
		}
		// An address is followed by an optional port and an optional 8-byte code.
		size := 4
		if option[1] >= 20 {
			size = 16
		}
		f.zero(MaskIP, option, 4, size)
		f.zero(MaskPort, option, 4+size, int(option[1]%4))
	}
}
