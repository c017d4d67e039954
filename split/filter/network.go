package filter

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// parseNetworks reads an address, a network or a range.
func parseNetworks(text string) ([]netip.Prefix, error) {
	wrong := fmt.Errorf("%q is not an IP address, a network like 10.0.0.0/8 or a range like 10.0.0.5-10.0.0.9; host names are not looked up", text)
	if address, length, ok := strings.Cut(text, "/"); ok {
		addr, ok := parseAddress(address)
		if !ok {
			return nil, wrong
		}
		prefix := netip.PrefixFrom(addr, prefixLength(length, addr.Is4()))
		if !prefix.IsValid() {
			return nil, fmt.Errorf("the length of the network %q must be from 0 to %d", text, addr.BitLen())
		}
		return []netip.Prefix{prefix.Masked()}, nil
	}
	if addr, ok := parseAddress(text); ok { // whose zone may hold a dash
		return cover(addr, addr), nil
	}
	from, to := cutRange(text)
	first, okFirst := parseAddress(from)
	last, okLast := parseAddress(to)
	switch {
	case !okFirst || !okLast || first.Is4() != last.Is4():
		return nil, wrong
	case last.Less(first):
		return nil, backwards(text)
	}
	return cover(first, last), nil
}

// parseAddress drops the brackets of a URL and a zone, which packets lack.
func parseAddress(text string) (netip.Addr, bool) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	return addr.WithZone(""), err == nil
}

// prefixLength reads a count of bits or a netmask. It returns -1 for neither.
func prefixLength(text string, isIPv4 bool) int {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length)
	}
	if mask, err := netip.ParseAddr(text); err == nil && isIPv4 && mask.Is4() {
		return MaskLength(mask)
	}
	return -1
}

// cover returns the fewest networks that hold just first to last.
func cover(first, last netip.Addr) []netip.Prefix {
	var networks []netip.Prefix
	for first.IsValid() && !last.Less(first) {
		widest := netip.PrefixFrom(first, first.BitLen())
		for length := first.BitLen() - 1; length >= 0; length-- {
			wider := netip.PrefixFrom(first, length)
			if wider.Masked() != wider || last.Less(LastAddress(wider)) {
				break
			}
			widest = wider
		}
		networks = append(networks, widest)
		first = LastAddress(widest).Next()
	}
	return networks
}
