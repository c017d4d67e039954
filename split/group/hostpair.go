package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var _ = register(Kind{
	Name:  "hostpair",
	Help:  "all between two IP addresses",
	build: fixedRule(stateless(assignHostPairs, hostPairNames{})),
})

func assignHostPairs(a assignment) {
	for _, i := range a.Selected {
		if l := &a.Layers[i]; l.Flow.Version != 0 {
			hosts := l.Hosts(a.Packets[i].Frame())
			a.add(i).SetSession(&hosts)
		} else {
			a.skip(i, whyNoSession(l))
		}
	}
}

const hostPairLabel = "HostPair_"

type hostPairNames struct{}

func (hostPairNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	return appendAddresses(append(dst, hostPairLabel...), flow)
}

func (hostPairNames) parseName(name string) (dissect.Flow, bool) {
	lower, higher, _ := strings.Cut(strings.TrimPrefix(name, hostPairLabel), "_")
	flow, ok := parseAddresses(lower, higher)
	return flow, ok && !flow.Reversed()
}

func (hostPairNames) longest() int { return len(hostPairLabel+"_") + 2*longestAddress }
