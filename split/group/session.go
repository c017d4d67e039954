package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var sessionKind = register(Kind{
	Name:   "session",
	Help:   "both directions of a TCP or UDP conversation",
	traits: Conversation,
	build:  fixedRule(stateless(assignSessions, sessionNames{})),
})

// Sessions returns the session group with Options.All, in which every packet
// has exactly one bucket. Its buckets are the sessions that an index lists.
func Sessions() *Group {
	g, _ := sessionKind.with("", Options{All: true}) // cannot fail: there is no argument
	return g
}

func assignSessions(a assignment) {
	for _, i := range a.Selected {
		l := &a.Layers[i]
		if l.Flow.IsSession() || a.all && l.Flow.Version != 0 {
			a.add(i).SetSession(&l.Flow)
		} else {
			a.skip(i, whyNoSession(l))
		}
	}
}

// sessionNames makes names such as TCP_10-0-0-1_80_10-0-0-2_5000, or
// IP47_10-0-0-1_10-0-0-2 where there are no ports.
type sessionNames struct{}

func (sessionNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	if flow.Ports == dissect.NoPorts {
		dst = appendNumber(dst, "IP", uint64(flow.Protocol))
		return appendAddresses(append(dst, '_'), flow)
	}
	return appendEndpoints(dst, flow)
}

func (sessionNames) parseName(name string) (flow dissect.Flow, ok bool) {
	fields := strings.Split(name, "_")
	if protocol, numeric := strings.CutPrefix(fields[0], "IP"); numeric && len(fields) == 3 {
		flow, ok = parseAddresses(fields[1], fields[2])
		flow.Protocol = uint8(numberOrZero(protocol))
	} else {
		flow, ok = parseEndpoints(fields)
	}
	return flow, ok && !flow.Reversed()
}

func (sessionNames) longest() int { return longestEndpoints }

const longestEndpoints = len("ICMPv6__65535__65535") + 2*longestAddress

// portProtocols are the protocols whose flows have ports. The names are frozen.
var portProtocols = [...]struct {
	name   string
	number uint8
	ports  dissect.PortKind
}{
	{"TCP", dissect.TCP, dissect.RealPorts},
	{"UDP", dissect.UDP, dissect.RealPorts},
	{"SCTP", dissect.SCTP, dissect.RealPorts},
	// A name does not say whether the type is paired, so either order parses.
	{"ICMP", dissect.ICMP, dissect.OneWayICMP},
	{"ICMPv6", dissect.ICMPv6, dissect.OneWayICMP},
}

func appendEndpoints(dst []byte, flow *dissect.Flow) []byte {
	for i := range portProtocols {
		if portProtocols[i].number == flow.Protocol {
			dst = append(dst, portProtocols[i].name...)
			break
		}
	}
	dst = appendAddress(append(dst, '_'), flow.Version, &flow.Src)
	dst = appendNumber(dst, "_", uint64(flow.SrcPort))
	dst = appendAddress(append(dst, '_'), flow.Version, &flow.Dst)
	return appendNumber(dst, "_", uint64(flow.DstPort))
}

func parseEndpoints(fields []string) (flow dissect.Flow, ok bool) {
	for _, protocol := range portProtocols {
		if len(fields) == 5 && fields[0] == protocol.name {
			flow, ok = parseAddresses(fields[1], fields[3])
			flow.SrcPort = uint16(numberOrZero(fields[2]))
			flow.DstPort = uint16(numberOrZero(fields[4]))
			flow.Protocol, flow.Ports = protocol.number, protocol.ports
		}
	}
	return flow, ok
}
