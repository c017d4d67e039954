package dissect

// This file rewrites the headers of tunnels.

func (r *rewriter) gre(w *walker, h header) {
	b := w.bytes(h)
	if len(b) < 4 {
		return
	}
	c := r.checksum(b, 4)
	if be16(b)&greRouting != 0 {
		for route := part(b, greFixedSize(be16(b)), len(b)); len(route) >= 4 && route[3] != 0; route = part(route, 4+int(route[3]), len(route)) {
			if hops := part(route, 4, int(route[3])); be16(route) == typeIPv4 {
				r.ips(hops, 4)
			} else {
				r.erase(hops)
			}
		}
	}
	if be16(b)&greChecksum != 0 {
		r.rest(w)
		r.fixChecksum(&c, MaskAll)
	}
}

func (r *rewriter) teredo(b []byte) {
	size := teredoAuthenticationSize(b)
	r.erase(part(b, 4, size-4))
	origin := part(b, size, teredoOriginSize)
	if len(origin) < 2 || be16(origin) != teredoOrigin {
		return
	}
	r.zero(MaskPort, origin, 2, 2)
	address := part(origin, 4, 4)
	if r.pseudonyms == nil {
		r.zero(MaskIP, address, 0, 4)
		return
	}
	// The address is sent with every bit inverted.
	invert := func() {
		for i := range address {
			address[i] = ^address[i]
		}
	}
	before := sumOf(address)
	invert()
	r.pseudonyms.IP(address)
	invert()
	r.noteWrite(address, sumChange{before, sumOf(address)})
}

func (r *rewriter) tzsp(b []byte) {
	const sensor = 60
	for b = b[tzspSize:]; len(b) > 0; b = part(b, tzspTagSize(b), len(b)) {
		if b[0] == sensor {
			r.hardware(b, 2, tzspTagSize(b)-2)
		} else if value := part(b, 2, tzspTagSize(b)-2); len(value) >= smallestAddress {
			r.erase(value)
		}
	}
}

// gtp erases the extension headers that have room for an address.
func (r *rewriter) gtp(b []byte) {
	const fixedSize = 12
	for b = part(b, fixedSize, len(b)); len(b) > 0; {
		size := 4 * max(int(b[0]), 1)
		if content := part(b, 1, size-2); len(content) >= smallestAddress {
			r.erase(content)
		}
		b = part(b, size, len(b))
	}
}

// capwap rewrites the radio's address, and erases the vendor's data after it.
func (r *rewriter) capwap(b []byte) {
	const fixedSize = 8
	optional := part(b, fixedSize, capwapSize(b)-fixedSize)
	if be32(b)&capwapRadioMAC != 0 && len(optional) > 0 {
		r.hardware(optional, 1, int(optional[0]))
		optional = part(optional, 1+int(optional[0]), len(optional))
	}
	r.erase(optional)
}
