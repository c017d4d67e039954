package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var channelKind = register(Kind{
	Name:   "channel",
	Help:   "the TCP or UDP sessions from one client to one server port",
	traits: ByRole,
	build:  fixedRule(stateless(assignChannels, channelNames{})),
})

// IsChannels reports whether the group's keys are those of ChannelOf. A channel is about
// how often its sessions begin, so silences and new handshakes cut those, and not the bucket.
func (g *Group) IsChannels() bool { return g.kind == channelKind }

// ChannelOf returns the key of the channel of a TCP or UDP session, whose flow goes from client to server.
func ChannelOf(flow dissect.Flow) dissect.Flow {
	flow.SrcPort = 0
	return flow
}

func assignChannels(a assignment) {
	for _, mark := range a.sessions.Marks(a.Batch) {
		switch l := &a.Layers[mark.Packet]; {
		case !l.Flow.IsSession():
			a.skip(mark.Packet, whyNoSession(l))
		case mark.FromServer:
			*a.add(mark.Packet) = ChannelOf(session.Opposite(l.Flow))
		default:
			*a.add(mark.Packet) = ChannelOf(l.Flow)
		}
	}
}

const channelLabel = "Channel_"

// channelNames makes names such as Channel_TCP_10-0-0-1_10-0-0-2_443, with the client first.
type channelNames struct{}

func (channelNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	dst = append(append(dst, channelLabel...), dissect.ProtocolName(flow.Protocol)...)
	return appendNumber(appendAddresses(append(dst, '_'), flow), "_", uint64(flow.DstPort))
}

func (channelNames) parseName(name string) (dissect.Flow, bool) {
	fields := strings.Split(strings.TrimPrefix(name, channelLabel), "_")
	if len(fields) != 4 {
		return dissect.Flow{}, false
	}
	const noClientPort = "0"
	flow, ok := parseEndpoints([]string{fields[0], fields[1], noClientPort, fields[2], fields[3]})
	return flow, ok && flow.IsSession()
}

func (channelNames) longest() int { return len(channelLabel+"TCP___65535") + 2*longestAddress }
