package pcapio

import (
	"bytes"
	"math"
	"time"
)

// A Shifter copies the parts of a capture with all their times moved. An
// interface whose ticks are too coarse for the shift gets nanoseconds.
type Shifter struct {
	By time.Duration
	// Clamped counts the packets whose time would leave the range of its format,
	// and became the nearest in it. Timeless counts those that have no time.
	Clamped, Timeless uint64

	// interfaces are those of the current section.
	interfaces []shiftedInterface
}

type shiftedInterface struct {
	from, result *Interface
	// ticks is the size of the shift, in the result's unit.
	ticks uint64
}

// AddBlock adds a copy of the capture's next block.
func (s *Shifter) AddBlock(b *Builder, block Block) {
	start := len(b.bytes)
	about := block.Interface
	switch {
	case block.Type == SectionBlock && about != nil:
		if len(s.interfaces) != 1 || s.interfaces[0].from != about {
			s.interfaces = append(s.interfaces[:0], s.shifted(about))
		}
		about = s.interfaces[0].result
		b.endBlock(append(b.bytes, about.Section.Header...), SectionBlock, about.Section, about)
		return
	case block.Type == SectionBlock:
		s.interfaces = s.interfaces[:0]
	case block.Type == InterfaceBlock:
		s.interfaces = append(s.interfaces, s.shifted(about))
		about = s.interfaces[about.Index].result
		block.Bytes = about.Block
	case block.Type == StatisticsBlock:
		about = s.interfaces[about.Index].result
	}
	b.endBlock(append(b.bytes, block.Bytes...), block.Type, block.Section, about)
	if block.Type != StatisticsBlock {
		return
	}
	block.Bytes = b.bytes[start:]
	list := block.options()
	shifted := &s.interfaces[about.Index]
	s.moveTicks(list.order, block.Bytes[statisticsTicks:], shifted)
	for code, value := range list.all() {
		if (code == optionStartTime || code == optionEndTime) && len(value) == 8 {
			s.moveTicks(list.order, value, shifted)
		}
	}
}

// AddPacket adds a copy of the capture's next packet.
func (s *Shifter) AddPacket(b *Builder, p Packet) {
	shifted := &s.interfaces[p.Interface.Index]
	start := len(b.bytes)
	o := p.order()
	if !p.isClassic() {
		b.endPacket(append(b.bytes, p.Record...), shifted.result)
		if p.blockType() == simplePacketBlock {
			s.Timeless++
		} else if !s.moveTicks(o, b.bytes[start+packetTicks:], shifted) {
			s.Clamped++
		}
		return
	}
	format := &shifted.result.classic
	if shifted.result == p.Interface {
		b.endPacket(append(b.bytes, p.Record...), shifted.result)
	} else {
		b.endPacket(format.AppendRecord(b.bytes, p), shifted.result)
	}
	const end = (math.MaxUint32 + 1) * nanosPerSecond
	t := p.Time()
	nanos, exact := s.move(uint64(t.Seconds)*nanosPerSecond+uint64(t.Nanos), uint64(s.By.Abs()))
	if !exact || nanos >= end {
		nanos = min(nanos, end-1)
		s.Clamped++
	}
	fraction := uint32(nanos % nanosPerSecond)
	if format.magic != nanoMagic {
		fraction /= 1e3
	}
	o.put32(b.bytes[start:], uint32(nanos/nanosPerSecond))
	o.put32(b.bytes[start+classicFraction:], fraction)
}

// move shifts a time by a number of ticks. It saturates, and is exact if it did not have
// to.
func (s *Shifter) move(ticks, by uint64) (moved uint64, exact bool) {
	if s.By < 0 {
		return ticks - min(ticks, by), ticks >= by
	}
	return ticks + min(by, math.MaxUint64-ticks), by <= math.MaxUint64-ticks
}

// moveTicks shifts a pcapng time in place, and reports whether the result is exact.
func (s *Shifter) moveTicks(o byteOrder, field []byte, shifted *shiftedInterface) bool {
	ticks := o.ticks(field)
	fits := true
	if shifted.result != shifted.from {
		seconds, nanos := shifted.from.clock.resolution.split(ticks)
		ticks = seconds*nanosPerSecond + nanos
		fits = seconds < math.MaxUint64/nanosPerSecond
		if !fits {
			ticks = math.MaxUint64
		}
	}
	ticks, exact := s.move(ticks, shifted.ticks)
	o.appendTicks(field[:0], ticks)
	return fits && exact
}

func (s *Shifter) shifted(from *Interface) shiftedInterface {
	nanos := uint64(s.By.Abs())
	if ticks, whole := from.clock.resolution.ticksIn(nanos); whole {
		return shiftedInterface{from, from, ticks}
	}
	return shiftedInterface{from, withNanoseconds(from), nanos}
}

// withNanoseconds returns an interface that differs only in its unit of time.
func withNanoseconds(from *Interface) *Interface {
	if !from.Section.Pcapng {
		format := from.classic.modernNanoseconds()
		return format.newInterface()
	}
	f := PcapngFormat{from.Section.BigEndian}
	block := bytes.Clone(from.Block[:interfaceOptions])
	list := optionsAt(f.order(), from.Block, interfaceOptions)
	for code, value := range list.all() {
		if code != optionResolution {
			block = f.appendOption(block, code, value)
		}
	}
	block = f.appendOption(f.appendOption(block, optionResolution, []byte{byte(nanoseconds)}), optionEnd, nil)
	result := *from
	result.Block = f.end(block, 0)
	result.clock.resolution = nanoseconds
	return &result
}
