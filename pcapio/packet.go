package pcapio

// A Packet is one record, as stored, with what is needed to read it. Fields
// are decoded on demand, because most packets are only ever copied.
type Packet struct {
	// Record is the whole pcap record or pcapng block. Its capacity is not
	// clipped, so that a writer can tell when two records are adjacent.
	Record    []byte
	Interface *Interface
}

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

	// recordHeader is the size of a classic record's header; 0 in pcapng.
	recordHeader int
	// usualTick is the nanoseconds of a tick if the records are classic, little-endian
	// and not ancient. Otherwise it is 0.
	usualTick uint32
	clock     clock
	// classic is what the file header says; zero in pcapng.
	classic ClassicFormat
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
	localCustomBlock    BlockType = 0x40000bad
)
