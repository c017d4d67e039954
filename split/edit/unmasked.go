package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A miss is why a part of a packet could not be parsed.
type miss struct {
	cause    dissect.Stop
	linkType uint16
}

func (m miss) String() string {
	link := fmt.Sprint("link type ", m.linkType)
	switch m.cause {
	case dissect.UnknownLink:
		if name := dissect.LinkName(m.linkType); name != "" {
			return fmt.Sprintf("with an unknown kind of frame on %s, %s", link, name)
		}
		return "of the unknown " + link
	case dissect.Malformed:
		return "with a malformed header on " + link
	case dissect.TooDeep:
		return "with too many nested headers on " + link
	}
	return "with an unknown EtherType or protocol in place of IP on " + link
}

// misses counts packets. Its zero value is empty.
type misses map[miss]uint64

func (m *misses) add(what miss) {
	if *m == nil {
		*m = misses{}
	}
	(*m)[what]++
}

// Unmasked counts the packets that a mask or pseudonyms could not parse in
// full, by cause and link type. It is safe for concurrent use.
type Unmasked struct {
	mutex  sync.Mutex
	counts misses
}

// take moves the counts of one window into u.
func (u *Unmasked) take(from *misses) {
	if len(*from) == 0 {
		return
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.counts == nil {
		u.counts = misses{}
	}
	for what, count := range *from {
		u.counts[what] += count
	}
	clear(*from)
}

// Packets returns how many there are in all.
func (u *Unmasked) Packets() (total uint64) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, count := range u.counts {
		total += count
	}
	return total
}

// HasUnknownLink reports whether nothing at all could be parsed of some packet.
func (u *Unmasked) HasUnknownLink() bool {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for what := range u.counts {
		if what.cause == dissect.UnknownLink {
			return true
		}
	}
	return false
}

// String counts the packets, and then each cause, commonest first.
func (u *Unmasked) String() string {
	const maxCauses = 5
	total := u.Packets()
	u.mutex.Lock()
	defer u.mutex.Unlock()
	causes := slices.SortedFunc(maps.Keys(u.counts), func(a, b miss) int {
		return cmp.Or(cmp.Compare(u.counts[b], u.counts[a]), cmp.Compare(a.cause, b.cause), cmp.Compare(a.linkType, b.linkType))
	})
	var parts []string
	for _, what := range causes[:min(len(causes), maxCauses)] {
		parts = append(parts, fmt.Sprint(units.FormatCount(u.counts[what]), " ", what))
	}
	if len(causes) > maxCauses {
		parts = append(parts, "and others")
	}
	return fmt.Sprintf("%s (%s)", units.Counted(total, "packet"), strings.Join(parts, "; "))
}
