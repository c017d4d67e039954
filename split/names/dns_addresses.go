package names

import (
	"encoding/binary"
	"net/netip"
	"time"
)

// EachDNSAddress calls use with the address and the lifetime of each A and AAAA record among
// the answers of a message, which may be cut short or not be DNS. Those are the addresses
// of the name in question, or of the last of its CNAMEs.
func EachDNSAddress(message []byte, ports Ports, use func(addr netip.Addr, ttl time.Duration)) {
	const isResponse, typeA, typeAAAA, ttlBeforeData = 0x80, 1, 28, 6
	if !hasOrdinaryQuestion(message) || message[2]&isResponse == 0 || !ports.areDNS() && !isWholeDNSMessage(message, ports) {
		return
	}
	reader := newDNSReader(message)
	reader.records = be16(message[6:])
	for reader.more() {
		entry := reader.next()
		addr, _ := netip.AddrFromSlice(entry.data)
		if reader.at <= len(message) && (entry.recordType == typeA && addr.Is4() || entry.recordType == typeAAAA && addr.Is6()) {
			ttl := binary.BigEndian.Uint32(message[reader.at-len(entry.data)-ttlBeforeData:])
			use(addr, time.Duration(ttl)*time.Second)
		}
	}
}

// BeginsDNSStream reports whether a TCP segment begins a DNS message, with its length before it.
func BeginsDNSStream(segment []byte, ports Ports) bool {
	return new(Stream).beginDNS(ports, segment)
}
