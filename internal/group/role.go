package group

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/table"
	"github.com/capsplit/capsplit/internal/tcp"
)

var (
	_ = register(Kind{
		Name: "client",
		Help: "the TCP and UDP sessions that one address opened",
		build: byRole(addressed("Client_"), func(key *dissect.Flow, version uint8, client, _ endpoint) {
			setAddress(key, version, client.addr)
		}),
	})
	_ = register(Kind{
		Name: "server",
		Help: "the TCP and UDP sessions that one address served",
		build: byRole(addressed("Server_"), func(key *dissect.Flow, version uint8, _, server endpoint) {
			setAddress(key, version, server.addr)
		}),
	})
	_ = register(Kind{
		Name: "service",
		Help: "the TCP and UDP sessions to one server port",
		build: byRole(numbered("Service_"), func(key *dissect.Flow, _ uint8, _, server endpoint) {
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
	start := func() func(sorter) {
		var lowerIsClient table.Table[bucket.Key, bool]
		return func(s sorter) {
			var key bucket.Key
			session := &key.Flow
			for _, i := range s.Selected {
				l := &s.Layers[i]
				if !l.Flow.IsSession() {
					s.skip(i, whyNoSession(l))
					continue
				}
				session.SetSession(&l.Flow)
				id, added := lowerIsClient.Insert(&key, key.Hash())
				if added {
					*lowerIsClient.Value(id) = SenderIsClient(l) != l.Flow.Reversed()
				}
				client, server := endpoint{&session.Src, session.SrcPort}, endpoint{&session.Dst, session.DstPort}
				if !*lowerIsClient.Value(id) {
					client, server = server, client
				}
				setKey(s.add(i), session.Version, client, server)
			}
		}
	}
	return always(rule{start: start, names: names, ordered: true})
}

// SenderIsClient reports whether the sender of a session's first packet is the
// client. A TCP handshake settles it. Without one, a sender is the server if
// its port is of a lower class than the receiver's: system ports are below 1024,
// and clients draw theirs from 32768 up.
func SenderIsClient(l *dissect.Layers) bool {
	switch {
	case l.Flow.Ports != dissect.RealPorts:
		return true
	case l.Flow.Protocol == dissect.TCP && l.TCPFlags&tcp.SYN != 0:
		return l.TCPFlags&tcp.ACK == 0
	}
	return portClass(l.Flow.SrcPort) >= portClass(l.Flow.DstPort)
}

func portClass(port uint16) int {
	switch {
	case port < 1024:
		return 0
	case port < 32768:
		return 1
	}
	return 2
}
