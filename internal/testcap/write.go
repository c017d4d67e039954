package testcap

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"
)

// Link types that tests often need.
const (
	Ethernet = 1
	Raw      = 101
)

// A Packet is what a capture says about one frame.
type Packet struct {
	Time  time.Time
	Frame []byte
	// WireLength is the frame's length if it is left 0.
	WireLength int
	// Interface, Comments and Flags are stored in pcapng only.
	Interface int
	Comments  []string
	Flags     uint32
	// LinkType is set by Read. Writers take it from the Format.
	LinkType uint16
}

// Start is the time of the first packet from Packets and Random.
var Start = time.Unix(1_700_000_000, 0).UTC()

// Packets gives frames times that are a millisecond apart.
func Packets(frames ...[]byte) []Packet {
	packets := make([]Packet, len(frames))
	for i, frame := range frames {
		packets[i] = Packet{Time: Start.Add(time.Duration(i) * time.Millisecond), Frame: frame}
	}
	return packets
}

// A Format says how to store packets. The zero Format is little-endian
// Ethernet in microseconds, with a snap length of 262144.
type Format struct {
	BigEndian, Nanos bool
	// LinkTypes has one element for each interface. Classic pcap uses the first.
	LinkTypes  []uint16
	SnapLength uint32
	// Secrets is a TLS key log, stored ahead of the packets in pcapng.
	Secrets string
}

// Pcap returns a classic capture in the zero Format.
func Pcap(packets []Packet) []byte { return Format{}.Pcap(packets) }

// Pcapng returns a pcapng capture in the zero Format.
func Pcapng(packets []Packet) []byte { return Format{}.Pcapng(packets) }

// Order returns the format's byte order.
func (f Format) Order() binary.AppendByteOrder {
	if f.BigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// Words returns 32-bit numbers in the format's byte order.
func (f Format) Words(words ...uint32) []byte {
	var out []byte
	for _, word := range words {
		out = f.Order().AppendUint32(out, word)
	}
	return out
}

func (f Format) halves(first, second uint16) []byte {
	return f.Order().AppendUint16(f.Order().AppendUint16(nil, first), second)
}

func (f Format) linkTypes() []uint16 {
	if len(f.LinkTypes) == 0 {
		return []uint16{Ethernet}
	}
	return f.LinkTypes
}

func (f Format) snapLength() uint32 { return cmp.Or(f.SnapLength, 262144) }

func (p Packet) lengths() (captured, wire uint32) {
	return uint32(len(p.Frame)), uint32(cmp.Or(p.WireLength, len(p.Frame)))
}

// Pcap returns a classic capture.
func (f Format) Pcap(packets []Packet) []byte {
	magic, tick := uint32(0xa1b2c3d4), 1000
	if f.Nanos {
		magic, tick = 0xa1b23c4d, 1
	}
	out := slices.Concat(f.Words(magic), f.halves(2, 4), f.Words(0, 0, f.snapLength(), uint32(f.linkTypes()[0])))
	for _, p := range packets {
		captured, wire := p.lengths()
		out = append(out, f.Words(uint32(p.Time.Unix()), uint32(p.Time.Nanosecond()/tick), captured, wire)...)
		out = append(out, p.Frame...)
	}
	return out
}

// Pcapng returns one pcapng section. Sections may be joined end to end.
func (f Format) Pcapng(packets []Packet) []byte {
	out := f.SectionBlock()
	for _, linkType := range f.linkTypes() {
		out = append(out, f.InterfaceBlock(linkType)...)
	}
	if f.Secrets != "" {
		out = append(out, f.SecretsBlock(f.Secrets)...)
	}
	for _, p := range packets {
		out = append(out, f.PacketBlock(p)...)
	}
	return out
}

// Block returns a pcapng block of any type. Each part of the body is padded.
func (f Format) Block(kind uint32, body ...[]byte) []byte {
	var content []byte
	for _, part := range body {
		content = append(content, padded(part)...)
	}
	size := uint32(len(content) + 12)
	return slices.Concat(f.Words(kind, size), content, f.Words(size))
}

// Option returns a pcapng option, or a record of a name resolution block.
func (f Format) Option(code uint16, value []byte) []byte {
	return append(f.halves(code, uint16(len(value))), padded(value)...)
}

func padded(part []byte) []byte { return slices.Concat(part, make([]byte, -len(part)&3)) }

func endedOptions(options [][]byte) []byte {
	if len(options) == 0 {
		return nil
	}
	return append(slices.Concat(options...), 0, 0, 0, 0)
}

// SectionBlock returns a section header block.
func (f Format) SectionBlock(options ...[]byte) []byte {
	return f.Block(0x0a0d0d0a, f.Words(0x1a2b3c4d), f.halves(1, 0), f.Words(0xffffffff, 0xffffffff), endedOptions(options))
}

// InterfaceBlock returns an interface description block.
func (f Format) InterfaceBlock(linkType uint16, options ...[]byte) []byte {
	if f.Nanos {
		options = append(slices.Clip(options), f.Option(9, []byte{9}))
	}
	return f.Block(1, f.halves(linkType, 0), f.Words(f.snapLength()), endedOptions(options))
}

// SecretsBlock returns a decryption secrets block that holds a TLS key log.
func (f Format) SecretsBlock(keyLog string) []byte {
	return f.Block(10, f.Words(0x544c534b, uint32(len(keyLog))), []byte(keyLog))
}

// PacketBlock returns an enhanced packet block.
func (f Format) PacketBlock(p Packet) []byte {
	ticks := uint64(p.Time.UnixMicro())
	if f.Nanos {
		ticks = uint64(p.Time.UnixNano())
	}
	var options [][]byte
	for _, comment := range p.Comments {
		options = append(options, f.Option(1, []byte(comment)))
	}
	if p.Flags != 0 {
		options = append(options, f.Option(2, f.Words(p.Flags)))
	}
	captured, wire := p.lengths()
	return f.Block(6, f.Words(uint32(p.Interface), uint32(ticks>>32), uint32(ticks), captured, wire), p.Frame, endedOptions(options))
}
