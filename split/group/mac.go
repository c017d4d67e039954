package group

import (
	"encoding/hex"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var _ = register(Kind{
	Name:  "mac",
	Help:  "all that one MAC address sent or received",
	build: always(stateless(assignMACs, stationed("MAC_"))),
})

func assignMACs(s sorter) {
	for _, i := range s.Selected {
		packet := s.Packets[i]
		src, dst, count := dissect.MACs(packet.Interface.LinkType, packet.Frame())
		if count == 0 {
			s.skip(i, session.NoMAC)
			continue
		}
		setStation(s.add(i), src[:])
		if count == 2 && dst != src {
			setStation(s.add(i), dst[:])
		}
	}
}

// stationed names buckets by a label and a MAC address, as in MAC_001122AABBCC.
type stationed string

const macBytes = 6

func setStation(flow *dissect.Flow, mac []byte) {
	copy(flow.Src[:macBytes], mac)
	flow.Version = notAnAddress
}

func (label stationed) appendName(dst []byte, flow *dissect.Flow) []byte {
	const digits = "0123456789ABCDEF"
	dst = append(dst, label...)
	for _, b := range flow.Src[:macBytes] {
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

func (label stationed) parseName(name string) (flow dissect.Flow, ok bool) {
	mac, err := hex.DecodeString(strings.TrimPrefix(name, string(label)))
	setStation(&flow, mac)
	return flow, err == nil
}

func (label stationed) longest() int { return len(label) + 2*macBytes }
