package step

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/units"
)

// A cause is why a packet may still hold what it should not.
type cause uint8

const (
	unknownLink cause = iota
	unknownProtocol
	malformedHeader
	nestedTooDeep
	splitName
)

func causeOf(stop dissect.Stop) cause {
	switch stop {
	case dissect.UnknownLink:
		return unknownLink
	case dissect.Malformed:
		return malformedHeader
	case dissect.TooDeep:
		return nestedTooDeep
	}
	return unknownProtocol
}

type miss struct {
	cause    cause
	linkType uint16
}

func (m miss) String() string {
	link := fmt.Sprint("link type ", m.linkType)
	switch m.cause {
	case unknownLink:
		if name := dissect.LinkName(m.linkType); name != "" {
			return fmt.Sprintf("with an unknown kind of frame on %s, %s", link, name)
		}
		return "of the unknown " + link
	case unknownProtocol:
		return "with an unknown EtherType or protocol in place of IP on " + link
	case malformedHeader:
		return "with a malformed header on " + link
	case nestedTooDeep:
		return "with too many nested headers on " + link
	}
	return "with a name that runs on into the next segment"
}

// misses counts packets. Its zero value is empty.
type misses map[miss]uint64

func (m *misses) add(what miss) {
	if *m == nil {
		*m = misses{}
	}
	(*m)[what]++
}

// Unmasked counts the packets that a mask or pseudonyms could not reach in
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

// Warning describes the packets that an option has missed, commonest cause
// first, or returns "" if there are none.
func (u *Unmasked) Warning(option string) string {
	const maxCauses = 5
	total := u.Packets()
	if total == 0 {
		return ""
	}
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
	noun := "packets"
	if total == 1 {
		noun = "packet"
	}
	return fmt.Sprintf("%s could not reach all of %s %s (%s): --headers-only cuts off what it misses",
		option, units.FormatCount(total), noun, strings.Join(parts, "; "))
}
