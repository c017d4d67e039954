package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var flowKind = register(Kind{
	Name:   "flow",
	Help:   "one direction of a conversation",
	traits: Conversation | OneDirection,
	build:  fixedRule(stateless(assignFlows, flowNames{})),
})

func assignFlows(a assignment) {
	for _, i := range a.Selected {
		switch l := &a.Layers[i]; {
		case l.Flow.IsSession(), a.ofSessions && a.all && l.Flow.Version != 0:
			*a.add(i) = l.Flow
		case l.Flow.Version != 0 && !a.ofSessions:
			*a.add(i) = dissect.Flow{Src: l.Flow.Src, Dst: l.Flow.Dst, Version: l.Flow.Version}
		default:
			a.skip(i, whyNoSession(l))
		}
	}
}

// flowNames names a flow like a session. Outside TCP and UDP, SplitCap leaves the
// protocol and the ports empty: _10-0-0-2__10-0-0-1_.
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
