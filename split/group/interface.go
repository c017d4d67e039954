package group

var _ = register(Kind{
	Name:  "interface",
	Help:  "the packets of one capture interface",
	build: fixedRule(stateless(assignInterfaces, numberNames("Interface_"))),
})

func assignInterfaces(a assignment) {
	for _, i := range a.Selected {
		setNumber(a.add(i), int64(a.Packets[i].Interface.Index))
	}
}
