package group

import "github.com/capsplit/capsplit/split/session"

var _ = register(Kind{
	Name:  "vlan",
	Help:  "the frames with one outermost VLAN tag",
	build: fixedRule(stateless(assignVLANs, numberNames("VLAN_"))),
})

func assignVLANs(a assignment) {
	for _, i := range a.Selected {
		if tag := a.Layers[i].VLAN[0]; tag != 0 {
			setNumber(a.add(i), int64(tag))
		} else {
			a.skip(i, session.NoVLAN)
		}
	}
}
