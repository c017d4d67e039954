package related

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// isICMPError reports whether the packets of a flow quote the packet that caused them.
func isICMPError(flow *dissect.Flow) bool {
	const unreachable, redirect, timeExceeded, parameterProblem = 3, 5, 11, 12
	const firstOfV6, lastOfV6 = 1, 4
	switch icmpType := flow.SrcPort; {
	case flow.Ports != dissect.OneWayICMP:
		return false
	case flow.Protocol == dissect.ICMPv6:
		return firstOfV6 <= icmpType && icmpType <= lastOfV6
	default:
		return unreachable <= icmpType && icmpType <= redirect || icmpType == timeExceeded || icmpType == parameterProblem
	}
}

// linkError makes an ICMP error a child of what it quotes. All errors of a type between two
// hosts are one session, so each run of them that quotes one connection is a connection.
func (f *Finder) linkError(p *packet) {
	quoted := f.quotedBy(p)
	if !p.begins && quoted != p.connection.parent {
		f.divide(p)
	}
	if p.begins && quoted != none {
		f.link(quoted, p, icmpError)
	}
}

// quotedBy returns none unless the quoted connection was active a short while ago.
func (f *Finder) quotedBy(p *packet) connectionID {
	const icmpHeader, rawIP = 8, 101
	message := p.frame()[p.layers.Transport:p.layers.End]
	var quote dissect.Layers
	dissect.Dissect(rawIP, message[min(icmpHeader, len(message)):], f.tunnel, &quote)
	number, found := f.sessions.Find(&quote.Flow)
	if !found || quote.Flow.Version == 0 || isICMPError(&quote.Flow) || p.flow.Dst != quote.Flow.Src {
		return none
	}
	id := *f.latest.At(number)
	if p.time.Sub(f.connection(id).span.Last).Abs() > lifetime {
		return none
	}
	return id
}
