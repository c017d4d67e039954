package group

import "github.com/capsplit/capsplit/pcapio/dissect"

var (
	_ = register(Kind{
		Name:   "client",
		Help:   "the TCP and UDP sessions that one address opened",
		traits: ByRole,
		build: byRole(addressNames("Client_"), func(key *dissect.Flow, version uint8, client, _ endpoint) {
			setAddress(key, version, client.addr)
		}),
	})
	_ = register(Kind{
		Name:   "server",
		Help:   "the TCP and UDP sessions that one address served",
		traits: ByRole,
		build: byRole(addressNames("Server_"), func(key *dissect.Flow, version uint8, _, server endpoint) {
			setAddress(key, version, server.addr)
		}),
	})
	_ = register(Kind{
		Name:   "service",
		Help:   "the TCP and UDP sessions to one server port",
		traits: ByRole,
		build: byRole(numberNames("Service_"), func(key *dissect.Flow, _ uint8, _, server endpoint) {
			setNumber(key, int64(server.port))
		}),
	})
)

type endpoint struct {
	addr *dissect.Addr
	port uint16
}

// byRole makes a group whose key depends on who the client is. The first packet
// of a session decides that, so that the session stays whole.
func byRole(names naming, setKey func(key *dissect.Flow, version uint8, client, server endpoint)) func(string, Options) (rule, error) {
	return fixedRule(stateless(func(a assignment) {
		for _, mark := range a.sessions.Marks(a.Batch) {
			l := &a.Layers[mark.Packet]
			if !l.Flow.IsSession() {
				a.skip(mark.Packet, whyNoSession(l))
				continue
			}
			client := endpoint{&l.Flow.Src, l.Flow.SrcPort}
			server := endpoint{&l.Flow.Dst, l.Flow.DstPort}
			if mark.FromServer {
				client, server = server, client
			}
			setKey(a.add(mark.Packet), l.Flow.Version, client, server)
		}
	}, names))
}
