package dissect

// The protocol identifiers (NLPID) of RFC 2427.
const (
	nlpidSNAP = 0x80
	nlpidIPv6 = 0x8e
	nlpidIPv4 = 0xcc
	nlpidPPP  = 0xcf
)

// frameRelay reads an address of two to four bytes, the last of which is odd. After it
// RFC 2427 has a control byte and a protocol identifier, and Cisco has an EtherType.
func (w *walker) frameRelay(b []byte) {
	const shortest, longest = 2, 4
	size := 1
	for size <= len(b) && size <= longest && b[size-1]&1 == 0 {
		size++
	}
	if size < shortest || size > longest {
		w.finish(Malformed)
		return
	}
	if !w.skip(size + 2) {
		return
	}
	if b[size] != unnumbered {
		w.byEtherType(be16(b[size:]))
		return
	}
	if isPadding := b[size+1] == 0; isPadding && !w.skip(1) {
		return
	}
	switch w.frame[w.at-1] {
	case nlpidIPv4:
		w.byEtherType(typeIPv4)
	case nlpidIPv6:
		w.byEtherType(typeIPv6)
	case nlpidSNAP:
		w.snap(0)
	case nlpidPPP:
		w.next = ppp
	default:
		w.finish(NotIP)
	}
}
