package session

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file has the rules of Cuts.FlowMeter: where CICFlowMeter begins a flow, and which end it calls the source.

// An Opening is the start of the connection that a part belongs to. The parts that
// Cuts.Active makes of one TCP connection or UDP dialogue have the same Opening.
type Opening struct {
	Time pcapio.Time
	// Row is that of the first of those parts.
	Row Row
	// Reversed says that the source's packets go from the higher end to the lower. The
	// source is the sender of the first packet, unless that is a SYN-ACK.
	Reversed bool
	// FirstReversed is Reversed of the first connection between the same ends.
	FirstReversed bool
}

// Opening returns that of any row that a mark has named. It needs Cuts.FlowMeter, and may be called while the tracker runs.
func (t *Tracker) Opening(ref Ref) Opening { return *t.shards[ref.Shard].openings.At(ref.Row) }

// A meteredFlow is the current part of a conversation under Cuts.FlowMeter.
type meteredFlow struct {
	opening Opening
	stage   closingStage
	sentFIN [2]bool
}

// A closingStage says how far a TCP connection is from its end.
type closingStage uint8

const (
	notClosing closingStage = iota
	afterOneFIN
	afterBothFINs
	// terminated follows a reset, or the acknowledgement of the second FIN.
	terminated
)

// endsBefore reports whether a packet begins the next flow. Only a SYN does, so
// that late acknowledgements and repeated resets stay with their connection.
func (f *meteredFlow) endsBefore(flags uint8) bool {
	return f.stage == terminated && flags&dissect.SYN != 0
}

// open takes the first packet of a connection.
func (f *meteredFlow) open(at *arrival, row Row, flags uint8, reversed bool) {
	const synAck = dissect.SYN | dissect.ACK
	o := &f.opening
	o.Time, o.Row, o.Reversed = at.time, row, reversed != (flags&synAck == synAck)
	if at.place == atFirstPacket {
		o.FirstReversed = o.Reversed
	}
}

// begin takes the first packet of a flow. As in CICFlowMeter, that never advances the stage.
func (f *meteredFlow) begin(flags uint8, reversed bool) {
	f.stage, f.sentFIN = notClosing, [2]bool{}
	f.sentFIN[sideOf(reversed)] = flags&dissect.FIN != 0
}

// follow takes any later packet.
func (f *meteredFlow) follow(flags uint8, reversed bool) {
	switch {
	case flags&dissect.FIN != 0:
		f.sentFIN[sideOf(reversed)] = true
		if f.stage == notClosing || f.stage == afterOneFIN && f.sentFIN[0] && f.sentFIN[1] {
			f.stage++
		}
	case flags&dissect.RST != 0, flags&dissect.ACK != 0 && f.stage == afterBothFINs:
		f.stage = terminated
	}
}

// meter takes a packet whose part has been found.
func (s *shard) meter(flow *meteredFlow, l *lookup, at *arrival, row Row) {
	if at.place == withinPart {
		flow.follow(l.tcpFlags, l.reversed)
		return
	}
	goesOn := l.protocol == dissect.TCP || l.protocol == dissect.UDP && at.silence <= s.options.Active
	if at.place != afterActive || !goesOn {
		flow.open(at, row, l.tcpFlags, l.reversed)
	}
	flow.begin(l.tcpFlags, l.reversed)
	*s.openings.At(row) = flow.opening
}
