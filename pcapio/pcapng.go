package pcapio

import "math"

// A PcapngFormat encodes the blocks of one pcapng section. It takes them from
// classic pcap or from pcapng of either byte order, and keeps their options.
// What already has the right form is copied verbatim.
type PcapngFormat struct{ BigEndian bool }

func (f PcapngFormat) order() byteOrder { return byteOrder{f.BigEndian} }

// AppendSection appends a section header, with the options of from if that is
// pcapng. The section's length is left open, since its content may differ.
func (f PcapngFormat) AppendSection(dst []byte, from *Section) []byte {
	return f.appendSection(dst, from, nil)
}

func (f PcapngFormat) appendSection(dst []byte, from *Section, moreComments []string) []byte {
	o, start := f.order(), len(dst)
	dst = o.append32(f.begin(dst, SectionBlock), byteOrderMagic)
	dst = o.append64(o.appendPair(dst, 1, 0), math.MaxUint64)
	for _, comment := range moreComments {
		dst = f.appendOption(dst, optionComment, []byte(comment))
	}
	list := from.options()
	if len(moreComments) > 0 && len(list.rest) == 0 {
		dst = f.appendOption(dst, optionEnd, nil)
	}
	return f.end(f.appendOptions(dst, SectionBlock, list), start)
}

// AppendInterface appends the block that declares an interface.
func (f PcapngFormat) AppendInterface(dst []byte, i *Interface) []byte {
	o, start := f.order(), len(dst)
	if i.Section.Pcapng && i.Section.order() == o {
		return append(dst, i.Block...)
	}
	dst = o.appendPair(f.begin(dst, InterfaceBlock), i.LinkType, 0)
	if i.Section.Pcapng {
		dst = o.append32(dst, i.SnapLength)
		return f.end(f.appendOptions(dst, InterfaceBlock, optionsAt(i.Section.order(), i.Block, interfaceOptions)), start)
	}
	// libpcap refuses a pcapng packet that is longer than the snap length, and
	// interfaces that differ in it. A classic header promises neither.
	dst = o.append32(dst, max(i.SnapLength, usualSnapLength))
	if i.clock.resolution != microseconds {
		dst = f.appendOption(dst, optionResolution, []byte{byte(i.clock.resolution)})
	}
	if size, stated := i.classic.fcsBits(); stated {
		dst = f.appendOption(dst, optionFCSLength, []byte{size})
	}
	if len(dst) > start+interfaceOptions {
		dst = f.appendOption(dst, optionEnd, nil)
	}
	return f.end(dst, start)
}

// AppendPacket appends a packet whose interface has this index in the section.
func (f PcapngFormat) AppendPacket(dst []byte, p Packet, index uint32) []byte {
	if p.isClassic() || p.order() != f.order() {
		return f.appendEnhanced(dst, p, index, p.Frame())
	}
	if index == p.Interface.Index {
		return append(dst, p.Record...)
	}
	if p.blockType() != enhancedPacketBlock {
		return f.appendEnhanced(dst, p, index, p.Frame())
	}
	start := len(dst)
	dst = append(dst, p.Record...)
	f.order().put32(dst[start+blockBody:], index)
	return dst
}

func (f PcapngFormat) appendEnhanced(dst []byte, p Packet, index uint32, frame []byte) []byte {
	o := f.order()
	start := len(dst)
	dst = f.appendEnhancedFrame(dst, index, p.ticks(), frame, p.WireLength())
	if o != p.order() {
		swapLinkHeader(p.Interface.LinkType, p.order(), dst[start+packetFrame:][:len(frame)])
	}
	if p.isClassic() {
		return f.end(dst, start)
	}
	list := p.options()
	if drops := p.obsoleteDrops(); drops > 0 {
		dst = o.append64(o.appendPair(dst, optionPacketDrops, 8), drops)
		if len(list.rest) == 0 {
			dst = f.appendOption(dst, optionEnd, nil)
		}
	}
	return f.end(f.appendOptions(dst, enhancedPacketBlock, list), start)
}

// appendEnhancedFrame begins an enhanced packet block, up to its options.
func (f PcapngFormat) appendEnhancedFrame(dst []byte, index uint32, ticks uint64, frame []byte, wireLength uint32) []byte {
	o := f.order()
	dst = o.append32(f.begin(dst, enhancedPacketBlock), index)
	dst = o.appendTicks(dst, ticks)
	dst = o.append32(o.append32(dst, uint32(len(frame))), wireLength)
	return appendPadded(dst, frame)
}

// obsoleteDrops returns the count that an obsolete packet block has a field
// for, and an enhanced one an option.
func (p Packet) obsoleteDrops() uint64 {
	const unknown = math.MaxUint16
	if drops := p.order().uint16(p.Record[blockBody+2:]); p.blockType() == obsoletePacketBlock && drops != unknown {
		return uint64(drops)
	}
	return 0
}

// AppendBlock appends any block. Index is the one that the interface of a
// statistics block has in the section. A classic file header becomes a section
// header alone. The body of an unknown block keeps its byte order.
func (f PcapngFormat) AppendBlock(dst []byte, b Block, index uint32) []byte {
	o, start := f.order(), len(dst)
	switch {
	case b.Type == SectionBlock:
		return f.AppendSection(dst, b.Section)
	case b.Type == InterfaceBlock:
		return f.AppendInterface(dst, b.Interface)
	case b.Section.order() == o:
		dst = append(dst, b.Bytes...)
	default:
		dst = f.appendSwappedBody(f.begin(dst, b.Type), b)
		dst = f.end(f.appendOptions(dst, b.Type, b.options()), start)
	}
	if b.Type == StatisticsBlock {
		o.put32(dst[start+blockBody:], index)
	}
	return dst
}

// appendSwappedBody appends what lies before the options of a block that has
// the other byte order.
func (f PcapngFormat) appendSwappedBody(dst []byte, b Block) []byte {
	body := b.Bytes[blockBody : len(b.Bytes)-blockTrailer]
	words := 0
	switch b.Type {
	case NamesBlock:
		for code, value := range b.Names() {
			dst = f.appendOption(dst, code, value)
		}
		return f.appendOption(dst, optionEnd, nil)
	case StatisticsBlock:
		body = b.Bytes[blockBody:statisticsOptions]
		words = 3
	case SecretsBlock:
		_, data := b.Secrets()
		body = b.Bytes[blockBody : secretsData+padded(len(data))]
		words = 2
	case customBlock, noCopyCustomBlock:
		words = 1
	}
	start := len(dst)
	dst = append(dst, body...)
	integerFields{width: 4, count: words}.swap(dst[start:])
	return dst
}

// AppendSecrets appends a decryption secrets block.
func (f PcapngFormat) AppendSecrets(dst []byte, secretsType uint32, data []byte) []byte {
	o, start := f.order(), len(dst)
	dst = o.append32(o.append32(f.begin(dst, SecretsBlock), secretsType), uint32(len(data)))
	return f.end(appendPadded(dst, data), start)
}

// AppendName appends a name resolution block with one of the records that
// Block.Names yields.
func (f PcapngFormat) AppendName(dst []byte, recordType uint16, value []byte) []byte {
	start := len(dst)
	dst = f.appendOption(f.begin(dst, NamesBlock), recordType, value)
	return f.end(f.appendOption(dst, optionEnd, nil), start)
}

// begin starts a block, whose size is filled in by end.
func (f PcapngFormat) begin(dst []byte, kind BlockType) []byte {
	return append(f.order().append32(dst, uint32(kind)), 0, 0, 0, 0)
}

func (f PcapngFormat) end(dst []byte, start int) []byte {
	size := uint32(len(dst) - start + blockTrailer)
	f.order().put32(dst[start+blockSize:], size)
	return f.order().append32(dst, size)
}

func appendPadded(dst, data []byte) []byte {
	return append(append(dst, data...), "\x00\x00\x00"[:-len(data)&3]...)
}

func (f PcapngFormat) appendOption(dst []byte, code uint16, value []byte) []byte {
	return appendPadded(f.order().appendPair(dst, code, uint16(len(value))), value)
}

func (f PcapngFormat) appendOptions(dst []byte, kind BlockType, list optionList) []byte {
	if list.order == f.order() || len(list.rest) == 0 {
		return append(dst, list.rest...)
	}
	for code, value := range list.all() {
		start := len(dst) + optionHeader
		dst = f.appendOption(dst, code, value)
		integersIn(kind, code, value).swap(dst[start:][:len(value)])
	}
	return f.appendOption(dst, optionEnd, nil)
}

// integersIn returns the part of an option that follows the section's byte order.
func integersIn(kind BlockType, code uint16, value []byte) integerFields {
	word := integerFields{0, 4, 1}
	twoWords := integerFields{0, 4, 2}
	long := integerFields{0, 8, 1}
	type option struct {
		kind BlockType
		code uint16
	}
	switch (option{kind, code}) {
	case option{kind, 2988}, option{kind, 2989}, option{kind, 19372}, option{kind, 19373}, // custom: the enterprise number
		option{InterfaceBlock, 10},                                     // time zone
		option{enhancedPacketBlock, 2}, option{enhancedPacketBlock, 6}: // flags, queue
		return word
	case option{StatisticsBlock, 2}, option{StatisticsBlock, 3}, // start and end times
		option{enhancedPacketBlock, 8}: // process and thread
		return twoWords
	case option{InterfaceBlock, optionTimeOffset},
		option{InterfaceBlock, 8}, option{InterfaceBlock, 16}, option{InterfaceBlock, 17}, // speeds
		option{enhancedPacketBlock, optionPacketDrops}, option{enhancedPacketBlock, 5}: // packet identifier
		return long
	case option{enhancedPacketBlock, 7}: // verdict: a number if it comes from eBPF
		if len(value) == 9 && (value[0] == 1 || value[0] == 2) {
			return integerFields{1, 8, 1}
		}
	}
	if kind == StatisticsBlock && code >= 4 && code <= 8 { // counters
		return long
	}
	return integerFields{}
}
