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
	header []byte
	// metadata is false while the input is classic, and so has no names or secrets.
	metadata bool

	interfaces interfaces
	supplier   *supplier
}

// NewParts returns an encoder for one capture. To place metadata that follows
// its packets, it remembers a little about each file. For a stream, which may
// never end, it does so for a limited number of packets.
func NewParts(stream bool, sharing *Sharing) *Parts {
	p := &Parts{interfaces: newInterfaces(stream), supplier: newSupplier(stream, sharing)}
	p.supplier.keys.keyLog() // so that the log forgets no line before this encoder has passed it
	return p
}

// Observe takes note of a block of the window. It must see every block, after
// the packets before it and ahead of the others. If files that exist already
// need something from it, deliver is called with blocks to append to each; its
// arguments are valid during the call.
func (p *Parts) Observe(window *session.Batch, block pcapio.Block, deliver func(file *session.Key, blocks []byte)) {
	p.advance(numberAt(window, block))
	var late deliveries
	switch block.Type {
	case pcapio.SectionBlock:
		p.beginSection(block.Section)
	case pcapio.NamesBlock, pcapio.SecretsBlock:
		late = p.supplier.observe(p.format, block)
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
	p.metadata = p.metadata || section.Pcapng
	if len(section.Header) > maxSharedHeader {
		section = &pcapio.Section{}
	}
	p.header = p.format.AppendSection(p.header[:0], section)
	p.interfaces.beginSection()
}

// Append appends an entry's packet to the bytes of its file, after whatever that
// still lacks. A new file, or a new section of an old one, starts with isNew.
func (p *Parts) Append(dst []byte, window *session.Batch, entry *session.Entry, isNew bool) []byte {
	file, packet := &entry.Key, window.Packets[entry.Index]
	p.advance(window.Number(int(entry.Index)))
	isNew = isNew || p.interfaces.hasForgotten(file)
	if isNew {
		dst = append(dst, p.header...)
	}
	dst, index := p.interfaces.declare(dst, p.format, file, packet.Interface, isNew)
	if p.metadata {
		seen := sightingOf(file, window, entry.Index, isNew)
		dst = p.supplier.names.supply(dst, p.format, &seen)
		dst = p.supplier.keys.supply(dst, p.format, &seen)
	}
	return p.format.AppendPacket(dst, packet, index)
}

// Finish completes the Report of the encoder's Sharing.
func (p *Parts) Finish() { p.supplier.finish() }

func (p *Parts) advance(number uint64) {
	for range p.supplier.advance(number) {
		p.interfaces.age()
	}
}
