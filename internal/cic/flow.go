package cic

import (
	"math/bits"
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

const (
	second = 1_000_000
	// A longer silence than subflowGap begins a subflow, and one longer than idleGap is idle time.
	subflowGap = 1 * second
	idleGap    = 5 * second
)

// A Flow is what is known of one flow. Its first and last packets are those in the order of the capture.
type Flow struct {
	// ends has the source as Src.
	ends  dissect.Flow
	start pcapio.Time
	// opened is the start of the flow's connection, and firstRow the row of its first flow.
	opened   int64
	firstRow session.Row
	// sourceSide is the session.Mark.Side of the source's packets.
	sourceSide uint8
	// hasOppositeID says that the first connection between these ends went the other way.
	hasOppositeID bool
	// These are those of the first packet, or -1 if that is not ICMP.
	icmpType, icmpCode int16

	last, activeSince int64
	subflowGaps       uint64
	sizes, gaps       session.Sample
	sent              [2]direction
	active, idle      session.Sample
}

// A direction describes the packets that one end has sent.
type direction struct {
	sizes, gaps          session.Sample
	first, last          int64
	bytes, headerBytes   uint64
	dataPackets, repeats uint32
	initialWindow        uint16
	leastHeaderSize      uint8
	// flagged counts the packets with each TCP flag, from the lowest bit.
	flagged [8]uint32
	bulks   bulks
}

// begin prepares the flow for its first packet.
func (f *Flow) begin(mark *session.Mark, opening session.Opening, frame []byte, layers *dissect.Layers) {
	f.ends, f.sourceSide = layers.Flow, uint8(mark.Side())
	if layers.Flow.Reversed() != opening.Reversed {
		f.ends, f.sourceSide = session.Opposite(f.ends), 1-f.sourceSide
	}
	if f.ends.Ports != dissect.RealPorts {
		f.ends.SrcPort, f.ends.DstPort = 0, 0
	}
	f.start, f.opened, f.firstRow = mark.Time(), microseconds(opening.Time), opening.Row
	f.hasOppositeID = opening.Reversed != opening.FirstReversed
	f.icmpType, f.icmpCode = -1, -1
	isICMP := f.ends.Ports == dissect.PairedICMP || f.ends.Ports == dissect.OneWayICMP
	if header := frame[layers.Transport:]; isICMP && layers.Fragment&dissect.LaterFragment == 0 && len(header) >= 2 {
		f.icmpType, f.icmpCode = int16(header[0]), int16(header[1])
	}
}

func (f *Flow) add(p *packet) {
	own := &f.sent[p.side]
	if f.sizes.Count == 0 {
		// As in the fork, only the sender of the first packet gets a least header size.
		f.activeSince, own.initialWindow, own.leastHeaderSize = p.time, p.window, p.headerSize
	} else {
		f.addGap(p.time)
	}
	// As in the fork, the destination's window is the first that is not 0, and the source has none unless it sent first.
	if p.side == backward && own.initialWindow == 0 {
		own.initialWindow = p.window
	}
	f.last = p.time
	f.sizes.Add(float64(p.size))
	own.add(p)
	if p.size > 0 {
		own.bulks.add(p, &f.sent[1-p.side].bulks)
	}
}

// addGap takes the time of any packet but the first. As in the fork, an active period counts only once idle time follows it.
func (f *Flow) addGap(now int64) {
	gap := now - f.last
	f.gaps.Add(float64(gap))
	if gap > subflowGap {
		f.subflowGaps++
	}
	if gap > idleGap {
		if f.last > f.activeSince {
			f.active.Add(float64(f.last - f.activeSince))
		}
		f.idle.Add(float64(gap))
		f.activeSince = now
	}
}

func (d *direction) add(p *packet) {
	if d.sizes.Count == 0 {
		d.first = p.time
	} else {
		d.gaps.Add(float64(p.time - d.last))
	}
	d.last = p.time
	d.sizes.Add(float64(p.size))
	d.bytes += uint64(p.size)
	d.headerBytes += uint64(p.headerSize)
	d.leastHeaderSize = min(d.leastHeaderSize, p.headerSize)
	if p.size > 0 {
		d.dataPackets++
	}
	if p.isRepeat {
		d.repeats++
	}
	for flags := p.flags; flags != 0; flags &= flags - 1 {
		d.flagged[bits.TrailingZeros8(flags)]++
	}
}

// Source returns the end whose packets go forward. Its port is 0 unless the protocol has ports.
func (f *Flow) Source() netip.AddrPort { return netip.AddrPortFrom(f.ends.SrcAddr(), f.ends.SrcPort) }

// Destination returns the other end.
func (f *Flow) Destination() netip.AddrPort {
	return netip.AddrPortFrom(f.ends.DstAddr(), f.ends.DstPort)
}

// Start returns the time of the first packet.
func (f *Flow) Start() pcapio.Time { return f.start }

// protocol returns the IP protocol's number. As in the fork, it is 0 for all but a few.
func (f *Flow) protocol() uint8 {
	const igmp = 2
	switch f.ends.Protocol {
	case dissect.ICMP, igmp, dissect.TCP, dissect.UDP, dissect.ICMPv6, dissect.SCTP:
		return f.ends.Protocol
	}
	return 0
}

// AppendID appends the Flow ID: both addresses, both ports and the protocol, with hyphens between them.
// As in the fork, all flows between two ends have the ID of the first, whichever is their source.
func (f *Flow) AppendID(dst []byte) []byte {
	ends := f.ends
	if f.hasOppositeID {
		ends = session.Opposite(ends)
	}
	dst = append(ends.SrcAddr().AppendTo(dst), '-')
	dst = ends.DstAddr().AppendTo(dst)
	for _, number := range [...]uint16{ends.SrcPort, ends.DstPort, uint16(f.protocol())} {
		dst = strconv.AppendUint(append(dst, '-'), uint64(number), 10)
	}
	return dst
}
