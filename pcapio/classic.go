package pcapio

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

// The classic file header. Frozen: it is pcap's.
//
//	magic | major, minor | reserved (2) | snap length | FCS flags, link type
const (
	microMagic    = 0xa1b2c3d4
	nanoMagic     = 0xa1b23c4d
	modifiedMagic = 0xa1b2cd34

	headerVersion    = 4
	headerSnapLength = 16
	headerLinkType   = 20
	classicHeader    = 24
)

// usualSnapLength is the longest frame that libpcap and Wireshark accept on
// most links.
const usualSnapLength = 256 << 10

// Link types that need care when packets move between files, or that gopacket decodes.
const (
	linkNull       = 0
	linkEthernet   = 1
	linkPPP        = 9
	linkFDDI       = 10
	linkRawBSD     = 12
	linkRawOpenBSD = 14
	linkRaw        = 101
	linkWifi       = 105
	linkLoop       = 108
	linkCooked     = 113
	linkPflog      = 117
	linkPrism      = 119
	linkRadiotap   = 127
	linkUSB        = 189
	linkUSBMapped  = 220
	linkIPv4       = 228
	linkIPv6       = 229
	linkDBus       = 231
	linkNFLOG      = 239
	linkUSBPcap    = 249
	linkCooked2    = 276
	linkEBHSCR     = 279
)

// A ClassicFormat is what a classic file header says. It is comparable.
type ClassicFormat struct {
	header [classicHeader]byte
	magic  uint32
	order  byteOrder
	// oldVersion marks a version before 2.4, whose two lengths may be swapped.
	oldVersion bool
	compat     bool
}

// classicMagic reads the first four bytes of a file.
func classicMagic(data []byte) (magic uint32, o byteOrder, ok bool) {
	o = byteOrder{big: data[0] == microMagic>>24}
	magic = o.uint32(data)
	return magic, o, magic == microMagic || magic == nanoMagic || magic == modifiedMagic
}

// ParseClassicHeader returns the format of the file that begins with data.
func ParseClassicHeader(data []byte) (ClassicFormat, error) {
	if len(data) < classicHeader {
		return ClassicFormat{}, errors.New("too short for a pcap file header")
	}
	magic, o, ok := classicMagic(data)
	if !ok {
		return ClassicFormat{}, errors.New("no pcap file header")
	}
	major := o.uint16(data[headerVersion:])
	minor := o.uint16(data[headerVersion+2:])
	if major != 2 {
		return ClassicFormat{}, fmt.Errorf("unknown pcap version %d.%d", major, minor)
	}
	return ClassicFormat{header: [classicHeader]byte(data), magic: magic, order: o, oldVersion: minor < 4}, nil
}

func newClassicFormat(o byteOrder, magic, snapLength uint32, linkType uint16) ClassicFormat {
	f := ClassicFormat{magic: magic, order: o}
	o.appendPair(o.append32(f.header[:0], magic), 2, 4)
	o.put32(f.header[headerSnapLength:], snapLength)
	o.put32(f.header[headerLinkType:], uint32(linkType))
	return f
}

// ClassicFormatOf returns the format that suits an interface's packets: the
// input's own header if it is a classic pcap. The snap length of a pcapng
// interface plays no part, so that those of one link type can share a file.
func ClassicFormatOf(i *Interface) ClassicFormat {
	if !i.Section.Pcapng {
		return i.classic
	}
	magic, snapLength := uint32(microMagic), uint32(usualSnapLength)
	if !i.clock.resolution.fits(microseconds) {
		magic = nanoMagic
	}
	if i.LinkType == linkDBus || i.LinkType == linkUSBPcap || i.LinkType == linkEBHSCR {
		snapLength = maxRecordBytes
	}
	return newClassicFormat(i.Section.order(), magic, snapLength, i.LinkType)
}

// CompatFormatOf returns the format that SplitCap writes: big-endian, in
// microseconds, with each wire length set to the captured length.
func CompatFormatOf(i *Interface) ClassicFormat {
	f := newClassicFormat(byteOrder{big: true}, microMagic, math.MaxUint16, i.LinkType)
	f.compat = true
	return f
}

// Header returns the file header, in memory of its own.
func (f ClassicFormat) Header() []byte { return bytes.Clone(f.header[:]) }

// Holds reports whether a file can take an interface's packets: the link type
// is the same and the time is no finer. SplitCap's format takes any time.
func (f ClassicFormat) Holds(i *Interface) bool {
	switch {
	case canonicalLink(f.linkType()) != canonicalLink(i.LinkType):
		return false
	case f.compat:
		return true
	case f.oldVersion:
		return f.Verbatim(i)
	}
	return f.magic == nanoMagic || i.clock.resolution.fits(microseconds)
}

// Verbatim reports whether AppendRecord would only copy an interface's records.
func (f ClassicFormat) Verbatim(i *Interface) bool {
	return f.magic == i.classic.magic && f.order == i.classic.order && f.oldVersion == i.classic.oldVersion && !f.compat
}

// AppendRecord appends a packet of an interface that the format holds. A time
// that 32 bits of seconds cannot express becomes the nearest that they can.
func (f ClassicFormat) AppendRecord(dst []byte, p Packet) []byte {
	if f.Verbatim(p.Interface) {
		return append(dst, p.Record...)
	}
	frame := p.Frame()
	t := p.Time()
	wire := p.WireLength()
	if f.compat {
		wire = uint32(len(frame))
	}
	fraction := uint32(t.Nanos)
	if f.magic != nanoMagic {
		fraction /= 1e3
	}
	dst = f.order.append32(dst, uint32(min(max(t.Seconds, 0), math.MaxUint32)))
	dst = f.order.append32(dst, fraction)
	dst = f.order.append32(dst, uint32(len(frame)))
	dst = f.order.append32(dst, wire)
	if f.magic == modifiedMagic {
		dst = append(dst, make([]byte, modifiedRecord-classicRecord)...)
	}
	dst = append(dst, frame...)
	if f.order != p.order() && !f.compat { // SplitCap copies such headers as they are
		swapLinkHeader(p.Interface.LinkType, p.order(), dst[len(dst)-len(frame):])
	}
	return dst
}

func (f *ClassicFormat) linkType() uint16 { return uint16(f.order.uint32(f.header[headerLinkType:])) }

// fcsBits returns the size of the check sequence that ends each frame, if the
// header states it.
func (f *ClassicFormat) fcsBits() (size uint8, stated bool) {
	const statedFlag = 1 << 26
	field := f.order.uint32(f.header[headerLinkType:])
	return uint8(field>>28) * 16, field&statedFlag != 0
}

func (f *ClassicFormat) nanosPerTick() uint64 {
	if f.magic == nanoMagic {
		return 1
	}
	return 1e3
}

// lengthFields returns where a record keeps its two lengths.
func (f *ClassicFormat) lengthFields(record []byte) (captured, wire int) {
	if f.oldVersion && f.order.uint32(record[classicCaptured:]) > f.order.uint32(record[classicWire:]) {
		return classicWire, classicCaptured
	}
	return classicCaptured, classicWire
}

// newInterface returns the one interface of a file in this format.
func (f *ClassicFormat) newInterface() *Interface {
	i := &Interface{
		Section:    &Section{BigEndian: f.order.big, Header: f.Header()},
		LinkType:   f.linkType(),
		SnapLength: f.order.uint32(f.header[headerSnapLength:]),

		headerSize: classicRecord,
		clock:      clock{resolution: microseconds},
		classic:    *f,
	}
	switch f.magic {
	case nanoMagic:
		i.clock.resolution = nanoseconds
	case modifiedMagic:
		i.headerSize = modifiedRecord
	}
	if !f.order.big && !f.oldVersion {
		i.fastTickNanos = uint32(f.nanosPerTick())
	}
	return i
}

func canonicalLink(linkType uint16) uint16 {
	if linkType == linkRawBSD || linkType == linkRawOpenBSD {
		return linkRaw
	}
	return linkType
}
