package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// maxSharedHeader is the size of the largest section header that every file gets.
const maxSharedHeader = 4 << 10

// Parts encodes the files of many buckets. Each file gets the interfaces, names
// and secrets that its packets need, just ahead of them. It is one section,
// unless it falls idle in a stream of several interfaces.
type Parts struct {
	format pcapio.PcapngFormat
	// header is the encoded section header with which each file begins.
	header []byte
	// hasMetadata is false while the input is classic, and so has no names or secrets.
	hasMetadata bool

	interfaces  interfaces
	distributor *distributor
}

// NewParts returns an encoder for one capture. To place metadata that follows its
// packets, it remembers a little about each file. For a stream, which may never end,
// it does so for a limited number of packets, and keeps only the latest metadata.
//
// All encoders of a capture must be made before any is used.
func NewParts(stream bool, shared *Shared) *Parts {
	policy := Policy{Secrets: shared.Secrets, Names: Needed}
	return &Parts{interfaces: newInterfaces(stream), distributor: newDistributor(policy, retentionOf(stream), shared)}
}

// Observe takes note of a block of the batch. It must see every block, after
// the packets before it and ahead of the others. If files that exist already
// need something from it, deliver is called with blocks to append to each; its
// arguments are valid during the call.
func (p *Parts) Observe(batch *session.Batch, block pcapio.Block, deliver func(file *session.Key, blocks []byte)) {
	p.advance(numberAfter(batch, block))
	var late deliveries
	switch block.Type {
	case pcapio.SectionBlock:
		p.beginSection(block.Section)
	case pcapio.NamesBlock, pcapio.SecretsBlock:
		late = p.distributor.observe(p.format, block)
	}
	if block.Interface != nil {
		p.interfaces.identify(p.format, block.Interface)
	}
	for file, blocks := range late {
		deliver(&file, blocks)
	}
}

func (p *Parts) beginSection(section *pcapio.Section) {
	if p.header == nil {
		p.format = formatOf(section)
	}
	p.hasMetadata = p.hasMetadata || section.Pcapng
	if len(section.Header) > maxSharedHeader {
		section = &pcapio.Section{}
	}
	p.header = p.format.AppendSection(p.header[:0], section)
	p.interfaces.beginSection()
}

// Append appends an entry's packet to the bytes of its file, after whatever that
// still lacks. For the first packet of a file, startsFile must be set.
func (p *Parts) Append(dst []byte, batch *session.Batch, entry *session.Entry, startsFile bool) []byte {
	file := &entry.Key
	packet := batch.Packets[entry.Index]
	p.advance(batch.Number(int(entry.Index)))
	startsFile = startsFile || p.interfaces.hasForgotten(file)
	if startsFile {
		dst = append(dst, p.header...)
	}
	dst, index := p.interfaces.declare(dst, p.format, file, packet.Interface, startsFile)
	if p.hasMetadata {
		written := packetOf(file, batch, entry.Index, startsFile)
		dst = p.distributor.names.supply(dst, p.format, &written)
		dst = p.distributor.secrets.supply(dst, p.format, &written)
	}
	return p.format.AppendPacket(dst, packet, index)
}

// Finish adds the encoder's last counts to the shared Report.
func (p *Parts) Finish() { p.distributor.finish() }

func (p *Parts) advance(number uint64) {
	for range p.distributor.advance(number) {
		p.interfaces.rotate()
	}
}
