package group

var _ = register(Kind{
	Name:  "interface",
	Help:  "the packets of one capture interface",
	build: always(stateless(assignInterfaces, numbered("Interface_"))),
})

func assignInterfaces(s sorter) {
	for _, i := range s.Selected {
		setNumber(s.add(i), int64(s.Packets[i].Interface.Index))
	}
}
