package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var _ = register(Kind{
	Name:  "bssid",
	Help:  "the 802.11 frames of one wireless network",
	build: fixedRule(stateless(assignBSSIDs, macNames("BSSID_"))),
})

func assignBSSIDs(a assignment) {
	for _, i := range a.Selected {
		packet := a.Packets[i]
		if bssid, ok := dissect.BSSID(packet.Interface.LinkType, packet.Frame()); ok {
			setMAC(a.add(i), bssid[:])
		} else {
			a.skip(i, session.NoBSSID)
		}
	}
}
