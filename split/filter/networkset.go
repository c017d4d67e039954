package filter

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file tests the addresses of dissected packets against networks.
// A NetworkSet does not change, so it is safe for concurrent use.

// LastAddress returns the highest address of a network.
func LastAddress(prefix netip.Prefix) netip.Addr {
	address := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(address); bit++ {
		address[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(address)
	return last
}

// MaskLength returns the number of ones that an IPv4 netmask begins with, or -1
// if others follow a zero.
func MaskLength(mask netip.Addr) int {
	value := binary.BigEndian.Uint32(mask.AsSlice())
	if length := bits.OnesCount32(value); length == bits.LeadingZeros32(^value) {
		return length
	}
	return -1
}

// A number is a dissect.Addr as an integer.
type number struct{ high, low uint64 }

func numberOf(a *dissect.Addr) number {
	return number{binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(a[8:])}
}

func numberOfAddr(addr netip.Addr) number {
	var a dissect.Addr
	copy(a[:], addr.AsSlice())
	return numberOf(&a)
}

// below is 1 if n < m, and otherwise 0. It does not branch, since the addresses
// of successive packets cannot be predicted.
func (n number) below(m number) uint64 {
	_, borrow := bits.Sub64(n.low, m.low, 0)
	_, borrow = bits.Sub64(n.high, m.high, borrow)
	return borrow
}

// A span includes both of its ends.
type span struct{ first, last number }

// A NetworkSet holds networks as sorted spans that do not overlap, so that a list of
// thousands costs little more than one.
type NetworkSet struct{ v4, v6 []span }

// NewNetworkSet returns the union of networks. An invalid one holds no address.
func NewNetworkSet(networks []netip.Prefix) *NetworkSet {
	sorted := make([]netip.Prefix, 0, len(networks))
	for _, prefix := range networks {
		if prefix.IsValid() {
			sorted = append(sorted, prefix.Masked())
		}
	}
	slices.SortFunc(sorted, netip.Prefix.Compare)
	var s NetworkSet
	var previous netip.Prefix
	for _, prefix := range sorted {
		// Of two networks that overlap, the wider one holds the other and sorts first.
		if previous.Overlaps(prefix) {
			continue
		}
		previous = prefix
		addresses := span{numberOfAddr(prefix.Addr()), numberOfAddr(LastAddress(prefix))}
		if prefix.Addr().Is4() {
			s.v4 = append(s.v4, addresses)
		} else {
			s.v6 = append(s.v6, addresses)
		}
	}
	return &s
}

// HasEnd reports whether the flow's source or destination is in the set.
func (s *NetworkSet) HasEnd(f *dissect.Flow) bool {
	spans := s.v4
	if f.Version != 4 {
		spans = s.v6
	}
	return f.Version != 0 && len(spans) > 0 && misses(spans, numberOf(&f.Src))&misses(spans, numberOf(&f.Dst)) == 0
}

// HasIPv4 reports whether either of two IPv4 addresses is in the set.
func (s *NetworkSet) HasIPv4(a, b [4]byte) bool {
	return len(s.v4) > 0 && misses(s.v4, numberOfIPv4(a))&misses(s.v4, numberOfIPv4(b)) == 0
}

func numberOfIPv4(addr [4]byte) number {
	return number{uint64(binary.BigEndian.Uint32(addr[:])) << 32, 0}
}

// misses is 0 if n is in one of the spans, and otherwise 1.
func misses(spans []span, n number) uint64 {
	for len(spans) > 1 {
		if middle := len(spans) / 2; n.below(spans[middle].first) == 1 {
			spans = spans[:middle]
		} else {
			spans = spans[middle:]
		}
	}
	return n.below(spans[0].first) | spans[0].last.below(n)
}
