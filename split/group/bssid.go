package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var _ = register(Kind{
	Name:  "bssid",
	Help:  "the 802.11 frames of one wireless network",
	build: always(stateless(assignBSSIDs, stationed("BSSID_"))),
})

func assignBSSIDs(s sorter) {
	for _, i := range s.Selected {
		packet := s.Packets[i]
		if bssid, ok := dissect.BSSID(packet.Interface.LinkType, packet.Frame()); ok {
			setStation(s.add(i), bssid[:])
		} else {
			s.skip(i, session.NoBSSID)
		}
	}
}
