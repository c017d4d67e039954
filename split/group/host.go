package group

var _ = register(Kind{
	Name:  "host",
	Help:  "all that one IP address sent or received",
	build: always(stateless(assignHosts, addressed("Host_"))),
})

func assignHosts(s sorter) {
	for _, i := range s.Selected {
		l := &s.Layers[i]
		if l.Flow.Version == 0 {
			s.skip(i, whyNoSession(l))
			continue
		}
		hosts := l.Hosts(s.Packets[i].Frame())
		setAddress(s.add(i), hosts.Version, &hosts.Src)
		if hosts.Dst != hosts.Src {
			setAddress(s.add(i), hosts.Version, &hosts.Dst)
		}
	}
}
