package cic

import (
	"encoding/binary"
	"slices"

	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// An Analyser keeps a Flow for each row of one of a tracker's shards.
type Analyser struct {
	tracker *session.Tracker
	flows   session.Column[Flow]
	// histories has both directions of each TCP connection, at the row of its first flow.
	histories session.Column[[2]history]
}

// NewAnalyser needs a tracker that has Cuts.FlowMeter.
func NewAnalyser(tracker *session.Tracker) *Analyser { return &Analyser{tracker: tracker} }

// Flow returns that of a row.
func (a *Analyser) Flow(row session.Row) *Flow { return a.flows.At(row) }

// Analyse implements session.Analyser.
func (a *Analyser) Analyse(b *session.Batch, marks []session.Mark) error {
	for some := range slices.Chunk(marks, prefetchPackets) {
		prefetchHeaders(b, some)
		for i := range some {
			a.add(&some[i], &b.Packets[some[i].Packet], &b.Layers[some[i].Packet])
		}
	}
	return nil
}

const prefetchPackets = 32

// prefetchHeaders lets the cache misses overlap. By now the frames have left the cache, or are in that of another core.
func prefetchHeaders(b *session.Batch, marks []session.Mark) {
	var headers [prefetchPackets][]byte
	for i := range marks {
		layers := &b.Layers[marks[i].Packet]
		headers[i] = b.Packets[marks[i].Packet].Frame()[layers.Transport:layers.Payload]
	}
	memory.PrefetchEach(headers[:len(marks)])
}

func (a *Analyser) add(mark *session.Mark, captured *pcapio.Packet, layers *dissect.Layers) {
	flow := a.flows.At(mark.Row)
	if mark.Began {
		flow.begin(mark, a.tracker.Opening(mark.Ref()), captured.Frame(), layers)
	}
	p := packet{time: microseconds(mark.Time()), side: mark.Side() ^ int(flow.sourceSide), flags: layers.TCPFlags}
	if p.readHeader(captured, mark.Wire, layers) {
		p.isRepeat = a.histories.At(flow.firstRow)[p.side].add(p.segment)
	}
	flow.add(&p)
}

// The sides of a flow.
const (
	forward  = 0
	backward = 1
)

// A packet is what the features need of one.
type packet struct {
	time int64
	side int
	// Outside TCP, only the segment's size is set.
	segment
	headerSize uint8
	flags      uint8
	isRepeat   bool
}

// readHeader fills in the sizes, and reports whether the packet has a TCP header. As in
// the fork, protocols without ports have neither a header nor a payload.
func (p *packet) readHeader(captured *pcapio.Packet, wire uint32, layers *dissect.Layers) (isTCP bool) {
	const udpSize, sctpSize, windowOffset = 8, 12, 14
	if layers.Flow.Ports != dissect.RealPorts {
		return false
	}
	frame := captured.Frame()
	p.size = layers.End - layers.Payload
	if int(wire) > len(frame) { // asking for each packet would read its record's header, which is a cache miss
		p.size = uint32(session.PayloadSize(captured, layers))
	}
	switch {
	case layers.Fragment&dissect.LaterFragment != 0:
		return false
	case layers.Flow.Protocol == dissect.UDP:
		p.headerSize = udpSize
		return false
	case layers.Flow.Protocol == dissect.SCTP:
		p.headerSize, p.size = sctpSize, max(p.size, sctpSize)-sctpSize
		return false
	}
	header, isTCP := dissect.ReadTCP(frame, layers)
	p.seq, p.ack, p.headerSize = header.Seq, header.Ack, header.Length
	if whole := frame[layers.Transport:layers.Payload]; len(whole) >= windowOffset+2 {
		p.window = binary.BigEndian.Uint16(whole[windowOffset:])
	}
	return isTCP
}

func microseconds(t pcapio.Time) int64 { return t.Seconds*second + int64(t.Nanos)/1000 }
