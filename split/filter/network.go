package filter

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

// ParseAddress reads an IP address. It drops the brackets of a URL, and a zone,
// which packets lack.
func ParseAddress(text string) (addr netip.Addr, ok bool) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	return addr.WithZone(""), err == nil
}

// ParseNetwork reads an address, or a network with a prefix length or a netmask.
func ParseNetwork(text string) (network netip.Prefix, ok bool) {
	address, length, hasLength := strings.Cut(text, "/")
	addr, _ := ParseAddress(address) // an invalid address gives an invalid network
	network = netip.PrefixFrom(addr, addr.BitLen())
	if hasLength {
		network = netip.PrefixFrom(addr, prefixLength(length, addr.Is4())).Masked()
	}
	return network, network.IsValid()
}

// parseNetworks reads an address, a network or a range.
func parseNetworks(text string) ([]netip.Prefix, error) {
	if network, ok := ParseNetwork(text); ok {
		return []netip.Prefix{network}, nil
	}
	address, _, _ := strings.Cut(text, "/")
	if addr, ok := ParseAddress(address); ok {
		return nil, fmt.Errorf("the length of the network %q must be from 0 to %d", text, addr.BitLen())
	}
	from, to := cutRange(text)
	first, okFirst := ParseAddress(from)
	last, okLast := ParseAddress(to)
	switch {
	case !okFirst || !okLast || first.Is4() != last.Is4():
		return nil, fmt.Errorf("%q is not an IP address, a network like 10.0.0.0/8 or a range like 10.0.0.5-10.0.0.9; host names are not looked up", text)
	case last.Less(first):
		return nil, backwards(text)
	}
	return networksOfRange(first, last), nil
}

// prefixLength reads a count of bits or a netmask. It returns -1 for neither.
func prefixLength(text string, isIPv4 bool) int {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length)
	}
	if mask, err := netip.ParseAddr(text); err == nil && isIPv4 && mask.Is4() {
		return maskLength(mask)
	}
	return -1
}

// networksOfRange returns the fewest networks that hold exactly the addresses from first to last.
func networksOfRange(first, last netip.Addr) []netip.Prefix {
	var networks []netip.Prefix
	for first.IsValid() && !last.Less(first) {
		widest := netip.PrefixFrom(first, first.BitLen())
		for length := first.BitLen() - 1; length >= 0; length-- {
			wider := netip.PrefixFrom(first, length)
			if wider.Masked() != wider || last.Less(lastAddress(wider)) {
				break
			}
			widest = wider
		}
		networks = append(networks, widest)
		first = lastAddress(widest).Next()
	}
	return networks
}

// lastAddress returns the highest address of a network.
func lastAddress(prefix netip.Prefix) netip.Addr {
	address := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(address); bit++ {
		address[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(address)
	return last
}

// maskLength returns the number of ones that an IPv4 netmask begins with, or -1
// if others follow a zero.
func maskLength(mask netip.Addr) int {
	value := binary.BigEndian.Uint32(mask.AsSlice())
	if length := bits.OnesCount32(value); length == bits.LeadingZeros32(^value) {
		return length
	}
	return -1
}
