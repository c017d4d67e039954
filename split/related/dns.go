package related

import (
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// dns announces the addresses in an answer, for the client that gets it.
func dns() protocol {
	return protocol{
		readDatagram: func(p *packet, message []byte) {
			names.EachDNSAddress(message, portsOf(p.flow), p.announceAddress)
		},
		opensMessages: func(flow *dissect.Flow, segment []byte) bool { return names.BeginsDNSStream(segment, portsOf(flow)) },
	}
}

func portsOf(flow *dissect.Flow) names.Ports { return names.Ports{flow.SrcPort, flow.DstPort} }

// addressLifetime outlasts an answer's own, since browsers and other clients keep addresses for longer.
func addressLifetime(ttl time.Duration) time.Duration { return min(ttl+lifetime, longestLifetime) }
