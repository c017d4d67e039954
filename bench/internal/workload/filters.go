package workload

import (
	"fmt"
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Filters holds values that each match some of a capture's packets.
type Filters struct {
	Address netip.Addr
	Port    uint16
	End     netip.AddrPort // an address and a port that occur together
}

// PickFilters picks filters for a capture. It reports false if it sees no TCP or UDP there.
func PickFilters(path string) (Filters, bool, error) {
	var (
		addresses counter[netip.Addr]
		ports     counter[uint16]
		ends      counter[netip.AddrPort]
		packets   int
		d         decoder
	)
	err := ReadCapture(path, func(link layers.LinkType, _ gopacket.CaptureInfo, frame []byte) {
		h := d.decode(link, frame)
		if !h.hasPorts() || h.ports[0] == 0 || h.ports[1] == 0 {
			return
		}
		packets++
		for i, address := range h.addresses {
			addresses.count(address)
			ports.count(h.ports[i])
			ends.count(netip.AddrPortFrom(address, h.ports[i]))
		}
	})
	if err != nil {
		return Filters{}, false, fmt.Errorf("reading %s with gopacket: %w", path, err)
	}
	return Filters{addresses.nearest(packets / 2), ports.nearest(packets / 2), ends.nearest(packets / 2)}, packets > 0, nil
}

// counter counts values, and remembers their order so that ties break the same way each time.
type counter[T comparable] struct {
	order  []T
	counts map[T]int
}

func (p *counter[T]) count(value T) {
	if p.counts == nil {
		p.counts = map[T]int{}
	}
	p.counts[value]++
	if p.counts[value] == 1 {
		p.order = append(p.order, value)
	}
}

// nearest returns the value whose count is closest to the target.
func (p *counter[T]) nearest(target int) (best T) {
	distance := func(value T) int { return max(p.counts[value]-target, target-p.counts[value]) }
	for i, value := range p.order {
		if i == 0 || distance(value) < distance(best) {
			best = value
		}
	}
	return best
}
