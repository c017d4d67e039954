package pcapio

import (
	"bytes"
	"errors"
	"fmt"
)

// The section header block. Frozen: it is pcapng's.
const (
	byteOrderMagic = 0x1a2b3c4d
	sectionVersion = 12
)

const (
	smallestBlock       = blockBody + blockTrailer
	smallestPacketBlock = packetFrame + blockTrailer
)

// scanPacketBlocks is the fast path for pcapng. It takes whole, well-formed enhanced
// packet blocks, and returns their size.
func (p *Parser) scanPacketBlocks(data []byte, batch *Batch, maxPackets int) int {
	o := p.section.order()
	interfaces := p.interfaces
	packets := batch.Packets
	at, prefetched := 0, 0
	for ; maxPackets > 0 && at+smallestPacketBlock <= len(data); maxPackets-- {
		if at+prefetchDistance > prefetched {
			prefetched = prefetchAhead(data, at, prefetched)
		}
		head := data[at : at+smallestPacketBlock]
		size, index := o.uint32(head[blockSize:]), o.uint32(head[blockBody:])
		room, end := size-smallestPacketBlock, at+int(size)
		if BlockType(o.uint32(head)) != enhancedPacketBlock || room > usualSnapLength || size%4 != 0 || end > len(data) ||
			o.uint32(head[packetCaptured:]) > room || index >= uint32(len(interfaces)) || o.uint32(data[end-blockTrailer:end]) != size {
			break
		}
		packets = append(packets, Packet{data[at:end], interfaces[index]})
		at = end
	}
	batch.Packets = packets
	return at
}

// parseBlock is the general path for pcapng. It checks and takes one block of any type.
func (p *Parser) parseBlock(data []byte, batch *Batch) (int, error) {
	if p.needs(data, smallestBlock) {
		return 0, nil
	}
	if _, _, classic := classicMagic(data); classic {
		return p.parseFileHeader(data, batch)
	}
	o, err := p.blockOrder(data)
	if err != nil {
		return 0, err
	}
	kind := BlockType(o.uint32(data))
	declared := o.uint32(data[blockSize:])
	if declared > maxRecordBytes {
		return 0, tooLarge("block", declared)
	}
	// Some old writers left the padding out of the length, and Wireshark reads them.
	size := padded(int(declared))
	if size < kind.smallest() {
		return 0, fmt.Errorf("a block of type %d cannot be %d bytes long", kind, declared)
	}
	if p.atEOF && len(data) < size && !p.isCutOffBlock(o, data) {
		return 0, fmt.Errorf("a block claims %d bytes, but ends sooner", declared)
	}
	if p.needs(data, size) {
		return 0, nil
	}
	if repeated := o.uint32(data[size-blockTrailer:]); repeated != declared {
		return 0, fmt.Errorf("a block's length is %d at its start and %d at its end", declared, repeated)
	}
	if kind == enhancedPacketBlock || kind == simplePacketBlock || kind == obsoletePacketBlock {
		err = p.addPacket(kind, data[:size], batch)
	} else {
		err = p.addBlock(o, Block{Type: kind, Before: len(batch.Packets), Bytes: data[:size]}, batch)
	}
	if err != nil {
		return 0, err
	}
	return size, nil
}

func (p *Parser) blockOrder(block []byte) (byteOrder, error) {
	if !startsSection(block) {
		return p.section.order(), nil
	}
	o := byteOrder{big: block[blockBody] == byteOrderMagic>>24}
	if o.uint32(block[blockBody:]) != byteOrderMagic {
		return o, errors.New("a section header has no byte-order mark")
	}
	return o, nil
}

func (p *Parser) addPacket(kind BlockType, block []byte, batch *Batch) error {
	o := p.section.order()
	var index uint32
	switch kind {
	case enhancedPacketBlock:
		index = o.uint32(block[blockBody:])
	case obsoletePacketBlock:
		index = uint32(o.uint16(block[blockBody:]))
	}
	from, err := p.interfaceAt(index)
	if err != nil {
		return err
	}
	var captured uint32
	if kind == simplePacketBlock {
		captured = from.snapped(o.uint32(block[blockBody:]))
	} else {
		captured = o.uint32(block[packetCaptured:])
	}
	if captured > uint32(len(block)-kind.smallest()) {
		return fmt.Errorf("a frame of %d bytes does not fit its block of %d", captured, len(block))
	}
	batch.Packets = append(batch.Packets, Packet{block, from})
	return nil
}

func (p *Parser) interfaceAt(index uint32) (*Interface, error) {
	if index >= uint32(len(p.interfaces)) {
		return nil, fmt.Errorf("a block refers to interface %d, which its section has not declared", index)
	}
	return p.interfaces[index], nil
}

func (p *Parser) addBlock(o byteOrder, b Block, batch *Batch) (err error) {
	switch b.Type {
	case SectionBlock:
		err = p.beginSection(o, b.Bytes)
	case InterfaceBlock:
		b.Interface, err = p.addInterface(b.Bytes)
	case StatisticsBlock:
		b.Interface, err = p.interfaceAt(o.uint32(b.Bytes[blockBody:]))
	case SecretsBlock:
		if size := o.uint32(b.Bytes[blockBody+4:]); size > uint32(len(b.Bytes)-b.Type.smallest()) {
			err = fmt.Errorf("secrets of %d bytes do not fit their block of %d", size, len(b.Bytes))
		}
	}
	if err == nil {
		b.Section = p.section
		batch.Blocks = append(batch.Blocks, b)
	}
	return err
}

func (p *Parser) beginSection(o byteOrder, block []byte) error {
	if major := o.uint16(block[sectionVersion:]); major != 1 {
		return fmt.Errorf("unknown pcapng version %d.%d", major, o.uint16(block[sectionVersion+2:]))
	}
	p.section = &Section{Pcapng: true, BigEndian: o.big, Header: bytes.Clone(block)}
	p.interfaces = nil
	return nil
}

func (p *Parser) addInterface(block []byte) (*Interface, error) {
	if len(p.interfaces) == maxInterfaces {
		return nil, errors.New("a section is over the limit of 65,536 interfaces")
	}
	o := p.section.order()
	added := &Interface{
		Section:    p.section,
		Index:      uint32(len(p.interfaces)),
		LinkType:   o.uint16(block[blockBody:]),
		SnapLength: o.uint32(block[blockBody+4:]),
		Block:      bytes.Clone(block),
		clock:      clock{resolution: microseconds},
	}
	list := optionsAt(o, block, interfaceOptions)
	// What cannot be read might have been the unit of every packet's time.
	if !list.isSound() {
		return nil, errors.New("an option runs past the end of its interface block")
	}
	for code, value := range list.all() {
		switch {
		case code == optionResolution && len(value) == 1:
			added.clock.resolution = resolution(value[0])
		case code == optionTimeOffset && len(value) == 8:
			added.clock.offset = int64(o.uint64(value))
		}
	}
	p.interfaces = append(p.interfaces, added)
	return added, nil
}

// framedBlock returns the size of the pcapng block that data begins with, or 0 if its
// two lengths differ.
func framedBlock(o byteOrder, data []byte) int {
	if len(data) < smallestBlock {
		return 0
	}
	declared := o.uint32(data[blockSize:])
	size := padded(int(min(declared, maxRecordBytes+1)))
	if size < smallestBlock || size > len(data) || o.uint32(data[size-blockTrailer:]) != declared {
		return 0
	}
	return size
}
