package pcapio

import (
	"cmp"
	"iter"
	"strings"
)

// A Section is a classic pcap file or one section of a pcapng file. It does
// not change, and stays valid after its batch is released.
type Section struct {
	Pcapng    bool
	BigEndian bool
	// Header is the pcap file header or the section header block.
	Header []byte
}

// An Interface describes the packets captured on it. A classic pcap has one.
// It does not change, and stays valid after its batch is released.
type Interface struct {
	Section *Section
	// Index is the interface's number in its section.
	Index      uint32
	LinkType   uint16
	SnapLength uint32
	// Block is the interface description block; nil in a classic pcap.
	Block []byte

	// headerSize is the size of a classic record's header; 0 in pcapng.
	headerSize int
	// fastTickNanos is the nanoseconds of a tick if the records are classic, little-endian
	// and of version 2.4, which is the fast path of Stamp. Otherwise it is 0.
	fastTickNanos uint32
	clock         clock
	// classic is what the file header says; zero in pcapng.
	classic ClassicFormat
}

// Name returns the interface's name, or else its description, or else "". It is
// text from the capture, and may hold anything.
func (i *Interface) Name() string {
	var name, description string
	list := Block{Type: InterfaceBlock, Bytes: i.Block, Section: i.Section}.options()
	for code, value := range list.all() {
		switch code {
		case optionName:
			name = strings.TrimRight(string(value), "\x00")
		case optionDescription:
			description = strings.TrimRight(string(value), "\x00")
		}
	}
	return cmp.Or(name, description)
}

// A Block is a part of a capture that is not a packet.
type Block struct {
	// Type is the pcapng block type. A classic file header is a SectionBlock.
	Type BlockType
	// Before is the index in the batch of the packet that follows the block.
	Before  int
	Bytes   []byte
	Section *Section
	// Interface is the one that an InterfaceBlock or a classic file header
	// declares, or that a StatisticsBlock is about.
	Interface *Interface
}

// BlockType is a pcapng block type.
type BlockType uint32

// The block types that carry metadata. Frozen: they are pcapng's.
const (
	SectionBlock    BlockType = 0x0a0d0d0a
	InterfaceBlock  BlockType = 1
	NamesBlock      BlockType = 4
	StatisticsBlock BlockType = 5
	SecretsBlock    BlockType = 10
)

// The other block types that this package looks into.
const (
	obsoletePacketBlock BlockType = 2
	simplePacketBlock   BlockType = 3
	enhancedPacketBlock BlockType = 6
	customBlock         BlockType = 0x00000bad
	noCopyCustomBlock   BlockType = 0x40000bad
)

// smallest returns the size of a block's fixed fields.
func (t BlockType) smallest() int {
	switch t {
	case SectionBlock:
		return sectionOptions + blockTrailer
	case InterfaceBlock:
		return interfaceOptions + blockTrailer
	case StatisticsBlock:
		return statisticsOptions + blockTrailer
	case SecretsBlock:
		return secretsData + blockTrailer
	case simplePacketBlock:
		return simpleFrame + blockTrailer
	case enhancedPacketBlock, obsoletePacketBlock:
		return smallestPacketBlock
	}
	return smallestBlock
}

// Drops returns how many packets a statistics block says that the interface and
// the operating system dropped, if it says so. The count runs from the start of
// the capture, so a later block about an interface replaces an earlier one.
func (b Block) Drops() (drops uint64, known bool) {
	if b.Type != StatisticsBlock {
		return 0, false
	}
	list := b.options()
	for code, value := range list.all() {
		if (code == optionInterfaceDrops || code == optionSystemDrops) && len(value) == 8 {
			drops += list.order.uint64(value)
			known = true
		}
	}
	return drops, known
}

// Secrets returns the type and the data of a decryption secrets block. The data
// is a part of Bytes.
func (b Block) Secrets() (secretsType uint32, data []byte) {
	if b.Type != SecretsBlock {
		return 0, nil
	}
	o := b.Section.order()
	return o.uint32(b.Bytes[blockBody:]), b.Bytes[secretsData:][:o.uint32(b.Bytes[blockBody+4:])]
}

// Names yields the type and the value of each record of a name resolution
// block. A value is an address followed by names, and is a part of Bytes.
func (b Block) Names() iter.Seq2[uint16, []byte] {
	var list optionList
	if b.Type == NamesBlock {
		list = optionsAt(b.Section.order(), b.Bytes, blockBody)
	}
	return list.all()
}
