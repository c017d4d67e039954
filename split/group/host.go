package group

var _ = register(Kind{
	Name:  "host",
	Help:  "all that one IP address sent or received",
	build: fixedRule(stateless(assignHosts, addressNames("Host_"))),
})

func assignHosts(a assignment) {
	for _, i := range a.Selected {
		l := &a.Layers[i]
		if l.Flow.Version == 0 {
			a.skip(i, whyNoSession(l))
			continue
		}
		hosts := l.Hosts(a.Packets[i].Frame())
		setAddress(a.add(i), hosts.Version, &hosts.Src)
		if hosts.Dst != hosts.Src {
			setAddress(a.add(i), hosts.Version, &hosts.Dst)
		}
	}
}
