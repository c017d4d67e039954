package index

import (
	"net/netip"

	"github.com/capsplit/capsplit/index/internal/sorted"
)

// HostKeys calls use with the key of every address by which Selection.Networks
// can keep a packet. Keys may repeat. It reports false if the index cannot rule
// an address out, as when it has not looked into tunnels.
func (ix *Index) HostKeys(use func(key uint64)) (complete bool) {
	if !ix.confirmed || ix.facts.unknownLinks || !ix.knowsTunnels() {
		return false
	}
	if ix.root.present[addressSection] {
		ix.postedKeys(addressSection, use)
	} else {
		_ = ix.Starts(func(s *Start) bool { // its error is that of the pages
			use(addressKey(s.Flow.Version, &s.Flow.Src))
			use(addressKey(s.Flow.Version, &s.Flow.Dst))
			return true
		})
	}
	ix.postedKeys(outerSection, use)
	return ix.pages.Err == nil
}

func (ix *Index) postedKeys(table section, use func(key uint64)) {
	const keyColumn = 1
	row := ix.pages.Cursor(ix.root.refs[table], sorted.PostingsSchema())
	var last uint64
	for more, first := row.Seek(), true; more; more, first = row.Next(), false {
		if key := row.At(keyColumn); first || key != last {
			use(key)
			last = key
		}
	}
}

// HostKeysOf returns a range, with both ends, that has the key of every address in a network.
func HostKeysOf(network netip.Prefix) (low, high uint64) {
	keys := networkKeys(network)
	return keys.Low, keys.High
}

// HasPortless reports whether some session may have no ports. An expression can
// keep the packets of such a session whatever its Need says.
func (ix *Index) HasPortless() bool {
	sessionPages := (&search{Index: ix}).portless().sessionPages
	return sessionPages == nil || sessionPages.Len() > 0 || ix.pages.Err != nil
}
