package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// SenderIsClient reports whether the sender of a session's first packet is the
// client. A TCP handshake settles it. Without one, a sender is the server if
// its port is of a lower class than the receiver's: system ports are below 1024,
// and clients draw theirs from 32768 up.
func SenderIsClient(l *dissect.Layers) bool {
	switch {
	case l.Flow.Ports != dissect.RealPorts:
		return true
	case l.Flow.Protocol == dissect.TCP && l.TCPFlags&dissect.SYN != 0:
		return l.TCPFlags&dissect.ACK == 0
	}
	return portClass(l.Flow.SrcPort) >= portClass(l.Flow.DstPort)
}

// roleFlag returns reversedIsClient or 0, given a session's first packet and whether its flow is Reversed.
func roleFlag(layers *dissect.Layers, reversed bool) rowFlags {
	flow := &layers.Flow
	toItself := flow.Src == flow.Dst && flow.SrcPort == flow.DstPort
	fromClient := toItself || SenderIsClient(layers)
	if reversed == fromClient {
		return reversedIsClient
	}
	return 0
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

// Flow returns the flow of a row that is keyed by session, with the client as Src.
func (t *Tracker) Flow(ref Ref) dissect.Flow {
	flow := t.Key(ref).Flow
	if *t.shards[ref.Shard].flags.Known(ref.Row)&reversedIsClient != 0 {
		return Opposite(flow)
	}
	return flow
}

// Opposite returns the other direction. A one-way ICMP message has none.
func Opposite(f dissect.Flow) dissect.Flow {
	if f.Ports != dissect.OneWayICMP {
		f.Src, f.Dst = f.Dst, f.Src
		f.SrcPort, f.DstPort = f.DstPort, f.SrcPort
	}
	return f
}
