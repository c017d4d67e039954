package group

import "github.com/capsplit/capsplit/split/session"

var _ = register(Kind{
	Name:  "vlan",
	Help:  "the frames with one outermost VLAN tag",
	build: always(stateless(assignVLANs, numbered("VLAN_"))),
})

func assignVLANs(s sorter) {
	for _, i := range s.Selected {
		if tag := s.Layers[i].VLAN[0]; tag != 0 {
			setNumber(s.add(i), int64(tag))
		} else {
			s.skip(i, session.NoVLAN)
		}
	}
}
