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

// A parseFailure is why a part of a packet could not be parsed.
type parseFailure struct {
	cause    dissect.Stop
	linkType uint16
}

func (f parseFailure) String() string {
	link := fmt.Sprint("link type ", f.linkType)
	switch f.cause {
	case dissect.UnknownLink:
		if name := dissect.LinkName(f.linkType); name != "" {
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

// failureCounts counts packets. Its zero value is empty.
type failureCounts map[parseFailure]uint64

func (c *failureCounts) add(failure parseFailure) {
	if *c == nil {
		*c = failureCounts{}
	}
	(*c)[failure]++
}

// Unmasked counts the packets that a mask or pseudonyms could not parse in
// full, by cause and link type. It is safe for concurrent use.
type Unmasked struct {
	mutex  sync.Mutex
	counts failureCounts
}

// take moves the counts of one batch into u.
func (u *Unmasked) take(from *failureCounts) {
	if len(*from) == 0 {
		return
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.counts == nil {
		u.counts = failureCounts{}
	}
	for failure, count := range *from {
		u.counts[failure] += count
	}
	clear(*from)
}

// Packets returns the total count.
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
	for failure := range u.counts {
		if failure.cause == dissect.UnknownLink {
			return true
		}
	}
	return false
}

// String gives the total, and then the count of each cause, commonest first.
func (u *Unmasked) String() string {
	const maxCauses = 5
	total := u.Packets()
	u.mutex.Lock()
	defer u.mutex.Unlock()
	causes := slices.SortedFunc(maps.Keys(u.counts), func(a, b parseFailure) int {
		return cmp.Or(cmp.Compare(u.counts[b], u.counts[a]), cmp.Compare(a.cause, b.cause), cmp.Compare(a.linkType, b.linkType))
	})
	var parts []string
	for _, failure := range causes[:min(len(causes), maxCauses)] {
		parts = append(parts, fmt.Sprint(units.FormatCount(u.counts[failure]), " ", failure))
	}
	if len(causes) > maxCauses {
		parts = append(parts, "and others")
	}
	return fmt.Sprintf("%s (%s)", units.Counted(total, "packet"), strings.Join(parts, "; "))
}
