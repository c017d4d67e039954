package report

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// isUnanswered reports whether the client asked one host for something, and got no packet
// back. A refusal by RST is an answer. An ICMP error is not, since it is another session.
func (c *Conversation) isUnanswered() bool {
	const echoRequest, echoRequest6 = 8, 128
	if c.ServerSent || c.Flow.DstAddr().IsMulticast() {
		return false
	}
	switch flow := &c.Flow; flow.Protocol {
	case dissect.TCP:
		// A client that acknowledges has had an answer, even if only its own direction was captured.
		return c.TCPFlags&(dissect.SYN|dissect.ACK) == dissect.SYN
	case dissect.UDP:
		return expectsAnswer(c.App, flow.DstPort) && !mayBeBroadcast(flow)
	case dissect.ICMP:
		return flow.SrcPort == echoRequest && !mayBeBroadcast(flow)
	case dissect.ICMPv6:
		return flow.SrcPort == echoRequest6
	}
	return false
}

// expectsAnswer reports whether a protocol over UDP is answered between the same two ports.
// Many are not, such as syslog, RTP, TFTP and tunnels, so an unknown one is not taken to be.
func expectsAnswer(app names.App, serverPort uint16) bool {
	const multicastDNS, snmpTraps = 5353, 162
	switch app {
	case names.DNS:
		return serverPort != multicastDNS // what one host gets there is itself an answer
	case names.SNMP:
		return serverPort != snmpTraps
	case names.QUIC, names.DTLS, names.NTP, names.STUN, names.Kerberos, names.LDAP, names.WireGuard, names.OpenVPN:
		return true
	default:
		return false
	}
}

// mayBeBroadcast goes by the last byte of the server's address, since a capture does not tell the netmask.
func mayBeBroadcast(flow *dissect.Flow) bool { return flow.Version == 4 && flow.Dst[3] == 255 }
