package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var flowKind = register(Kind{
	Name:   "flow",
	Help:   "one direction of a conversation",
	traits: Conversation | OneDirection,
	build:  always(stateless(assignFlows, flowNames{})),
})

func assignFlows(s sorter) {
	for _, i := range s.Selected {
		switch l := &s.Layers[i]; {
		case l.Flow.IsSession():
			*s.add(i) = l.Flow
		case l.Flow.Version != 0:
			*s.add(i) = dissect.Flow{Src: l.Flow.Src, Dst: l.Flow.Dst, Version: l.Flow.Version}
		default:
			s.skip(i, whyNoSession(l))
		}
	}
}

// flowNames spells a flow like a session. Outside TCP and UDP, SplitCap leaves
// the protocol and the ports empty: _10-0-0-2__10-0-0-1_.
type flowNames struct{}

func (flowNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	if flow.IsSession() {
		return appendEndpoints(dst, flow)
	}
	dst = appendAddress(append(dst, '_'), flow.Version, &flow.Src)
	dst = appendAddress(append(dst, "__"...), flow.Version, &flow.Dst)
	return append(dst, '_')
}

func (flowNames) parseName(name string) (dissect.Flow, bool) {
	fields := strings.Split(name, "_")
	if len(fields) == 5 && fields[0] == "" {
		return parseAddresses(fields[1], fields[3])
	}
	flow, ok := parseEndpoints(fields)
	return flow, ok && flow.IsSession()
}

func (flowNames) longest() int { return longestEndpoints }
