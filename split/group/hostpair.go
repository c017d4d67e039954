package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var _ = register(Kind{
	Name:  "hostpair",
	Help:  "all between two IP addresses",
	build: always(stateless(assignHostPairs, hostPairNames{})),
})

func assignHostPairs(s sorter) {
	for _, i := range s.Selected {
		if l := &s.Layers[i]; l.Flow.Version != 0 {
			hosts := l.Hosts(s.Packets[i].Frame())
			s.add(i).SetSession(&hosts)
		} else {
			s.skip(i, whyNoSession(l))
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
