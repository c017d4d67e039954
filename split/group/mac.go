package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var _ = register(Kind{
	Name:  "mac",
	Help:  "all that one MAC address sent or received",
	build: fixedRule(stateless(assignMACs, macNames("MAC_"))),
})

func assignMACs(a assignment) {
	for _, i := range a.Selected {
		packet := a.Packets[i]
		src, dst, count := dissect.MACs(packet.Interface.LinkType, packet.Frame())
		if count == 0 {
			a.skip(i, session.NoMAC)
			continue
		}
		setMAC(a.add(i), src[:])
		if count == 2 && dst != src {
			setMAC(a.add(i), dst[:])
		}
	}
}
