package pcapio

import "encoding/binary"

// A Packet is one record, as stored, with what is needed to read it. Fields
// are decoded on demand, because most packets are only ever copied.
type Packet struct {
	// Record is the whole pcap record or pcapng block. Its capacity is not
	// clipped, so that a writer can tell when two records are adjacent.
	Record    []byte
	Interface *Interface
}

// Where fields lie in records and blocks. Frozen: they are the formats'.
const (
	classicFraction = 4
	classicCaptured = 8
	classicWire     = 12
	classicRecord   = 16 // the size of the header
	modifiedRecord  = 24

	blockSize    = 4
	blockBody    = 8
	blockTrailer = 4 // the size again

	packetTicks    = 12
	packetCaptured = 20
	packetWire     = 24
	packetFrame    = 28
	simpleFrame    = 12
)

// Frame returns the captured bytes, which are a part of Record.
func (p Packet) Frame() []byte {
	if p.Interface.headerSize == 0 {
		return blockFrame(p)
	}
	return p.Record[p.Interface.headerSize:]
}

func blockFrame(p Packet) []byte {
	o := p.order()
	if p.blockType() == simplePacketBlock {
		return p.Record[simpleFrame:][:p.Interface.snapped(o.uint32(p.Record[blockBody:]))]
	}
	return p.Record[packetFrame:][:o.uint32(p.Record[packetCaptured:])]
}

// snapped returns how much of a frame a simple packet block holds.
func (i *Interface) snapped(wire uint32) uint32 {
	if i.SnapLength == 0 {
		return wire
	}
	return min(wire, i.SnapLength)
}

// WireLength returns the length that the frame had before it was captured.
func (p Packet) WireLength() uint32 {
	o := p.order()
	switch {
	case p.isClassic():
		_, wire := p.Interface.classic.lengthFields(p.Record)
		return o.uint32(p.Record[wire:])
	case p.blockType() == simplePacketBlock:
		return o.uint32(p.Record[blockBody:])
	}
	return o.uint32(p.Record[packetWire:])
}

// Time returns when the packet was captured, rounded down to a nanosecond. A
// simple packet block has no time, and gives the zero Time.
func (p Packet) Time() Time {
	if p.isClassic() {
		o := p.order()
		nanos := uint64(o.uint32(p.Record[classicFraction:])) * p.Interface.classic.nanosPerTick()
		// Some writers let the fraction run past a second.
		return Time{int64(o.uint32(p.Record)) + int64(nanos/1e9), int32(nanos % 1e9)}
	}
	if p.blockType() == simplePacketBlock {
		return Time{}
	}
	return p.Interface.clock.time(p.ticks())
}

// A Stamp is what counting a packet needs, so that its record need not be read again.
type Stamp struct {
	Seconds int64
	Nanos   int32
	// Wire is the packet's WireLength.
	Wire uint32
}

// Time returns the packet's Time.
func (s Stamp) Time() Time { return Time{s.Seconds, s.Nanos} }

// Stamp decodes a packet's time and length at once.
func (p *Packet) Stamp() Stamp {
	if tick := uint64(p.Interface.fastTickNanos); tick != 0 {
		le := binary.LittleEndian
		head := (*[classicRecord]byte)(p.Record)
		if nanos := uint64(le.Uint32(head[classicFraction:])) * tick; nanos < 1e9 {
			return Stamp{int64(le.Uint32(head[:])), int32(nanos), le.Uint32(head[classicWire:])}
		}
	}
	when := p.Time()
	return Stamp{when.Seconds, when.Nanos, p.WireLength()}
}

// AppendCut appends a copy of the record, in its own format and with its
// options, whose frame has at most frameBytes bytes.
func (p Packet) AppendCut(dst []byte, frameBytes int) []byte {
	frame := p.Frame()
	if frameBytes >= len(frame) {
		return append(dst, p.Record...)
	}
	if !p.isClassic() {
		return PcapngFormat{p.Interface.Section.BigEndian}.appendEnhanced(dst, p, p.Interface.Index, frame[:frameBytes])
	}
	start := len(dst)
	dst = append(dst, p.Record[:p.Interface.headerSize+frameBytes]...)
	captured, _ := p.Interface.classic.lengthFields(p.Record)
	p.order().put32(dst[start+captured:], uint32(frameBytes))
	return dst
}

func (p Packet) order() byteOrder     { return p.Interface.Section.order() }
func (p Packet) isClassic() bool      { return p.Interface.headerSize != 0 }
func (p Packet) blockType() BlockType { return BlockType(p.order().uint32(p.Record)) }

// ticks returns the time in the interface's own unit.
func (p Packet) ticks() uint64 {
	o := p.order()
	switch {
	case p.isClassic():
		perSecond := 1e9 / p.Interface.classic.nanosPerTick()
		return uint64(o.uint32(p.Record))*perSecond + uint64(o.uint32(p.Record[classicFraction:]))
	case p.blockType() == simplePacketBlock:
		return 0
	}
	return o.ticks(p.Record[packetTicks:])
}

func (p Packet) options() optionList {
	if p.isClassic() || p.blockType() == simplePacketBlock {
		return optionList{}
	}
	return optionsAt(p.order(), p.Record, packetFrame+padded(int(p.order().uint32(p.Record[packetCaptured:]))))
}
