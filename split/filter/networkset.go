package filter

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// An addressNumber is a dissect.Addr as a 128-bit integer.
type addressNumber struct{ high, low uint64 }

func numberOf(a *dissect.Addr) addressNumber {
	return addressNumber{binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(a[8:])}
}

func numberOfAddr(addr netip.Addr) addressNumber {
	var a dissect.Addr
	copy(a[:], addr.AsSlice())
	return numberOf(&a)
}

// below is 1 if n < m, and otherwise 0. It does not branch, since the addresses
// of successive packets cannot be predicted.
func (n addressNumber) below(m addressNumber) uint64 {
	_, borrow := bits.Sub64(n.low, m.low, 0)
	_, borrow = bits.Sub64(n.high, m.high, borrow)
	return borrow
}

// An addressRange includes both of its ends.
type addressRange struct{ first, last addressNumber }

// A NetworkSet holds networks as sorted ranges that do not overlap, so that a list of
// thousands costs little more than one. It does not change, so it is safe for
// concurrent use.
type NetworkSet struct{ v4, v6 []addressRange }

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
		addresses := addressRange{numberOfAddr(prefix.Addr()), numberOfAddr(lastAddress(prefix))}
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
	ranges := s.v4
	if f.Version != 4 {
		ranges = s.v6
	}
	return f.Version != 0 && len(ranges) > 0 && misses(ranges, numberOf(&f.Src))&misses(ranges, numberOf(&f.Dst)) == 0
}

// HasIPv4 reports whether either of two IPv4 addresses is in the set.
func (s *NetworkSet) HasIPv4(a, b [4]byte) bool {
	return len(s.v4) > 0 && misses(s.v4, numberOfIPv4(a))&misses(s.v4, numberOfIPv4(b)) == 0
}

func numberOfIPv4(addr [4]byte) addressNumber {
	return addressNumber{uint64(binary.BigEndian.Uint32(addr[:])) << 32, 0}
}

// misses is 0 if n is in one of the ranges, and otherwise 1. There must be a range.
func misses(ranges []addressRange, n addressNumber) uint64 {
	for len(ranges) > 1 {
		middle := len(ranges) / 2
		if n.below(ranges[middle].first) == 1 {
			ranges = ranges[:middle]
		} else {
			ranges = ranges[middle:]
		}
	}
	return n.below(ranges[0].first) | ranges[0].last.below(n)
}
