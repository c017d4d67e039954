package ngfile

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
)

const (
	// maxSharedBytes is the most of any kind of metadata that every file gets.
	maxSharedBytes = 4 << 10
	// A stream's files are remembered for this epoch and the next, for the sake of
	// their interfaces, and of secrets and names that come late.
	epochPackets = 1 << 17
	keptEpochs   = 2
)

// Parts encodes the files of many buckets. Each file gets the interfaces, names
// and secrets that its packets need, just ahead of them. It is one section,
// unless it falls idle in a stream of several interfaces.
type Parts struct {
	stream bool
	epoch  uint64

	format pcapio.PcapngFormat
	header []byte
	// metadata is false for a classic input, which can bring no names or secrets.
	metadata bool

	interfaces interfaces
	names      names
	secrets    secrets
}

// NewParts returns an encoder for one capture. To place metadata that follows
// its packets, it remembers a little about each file. For a stream, which may
// never end, it does so for a limited number of packets.
func NewParts(stream bool) *Parts {
	return &Parts{stream: stream, interfaces: newInterfaces(stream), names: newNames(), secrets: newSecrets()}
}

// Observe takes note of a block of the window. It must see every block, after
// the packets before it and ahead of the others. If files that exist already
// need something from it, deliver is called with blocks to append to each; its
// arguments are valid during the call.
func (p *Parts) Observe(window *bucket.Window, block pcapio.Block, deliver func(file *bucket.Key, blocks []byte)) {
	if block.Before > 0 {
		p.age(window.Number(block.Before-1) + 1)
	} else {
		p.age(window.First)
	}
	late := deliveries{}
	switch block.Type {
	case pcapio.SectionBlock:
		p.beginSection(block.Section)
	case pcapio.NamesBlock:
		p.names.observe(p.format, block, late)
	case pcapio.SecretsBlock:
		p.secrets.observe(p.format, block, late)
	}
	if block.Interface != nil {
		p.interfaces.identify(p.format, block.Interface)
	}
	for file, blocks := range late {
		deliver(&file, blocks)
	}
}

// deliveries holds blocks for files that exist already.
type deliveries map[bucket.Key][]byte

func (p *Parts) beginSection(section *pcapio.Section) {
	if p.header == nil {
		p.format, p.metadata = formatOf(section), section.Pcapng
	}
	if len(section.Header) > maxSharedBytes {
		section = &pcapio.Section{}
	}
	p.header = p.format.AppendSection(p.header[:0], section)
	p.interfaces.beginSection()
}

// Append appends an entry's packet to the bytes of its file, after whatever that
// still lacks. A new file, or a new section of an old one, starts with isNew.
func (p *Parts) Append(dst []byte, window *bucket.Window, entry *bucket.Entry, isNew bool) []byte {
	file, packet := &entry.Key, window.Packets[entry.Index]
	p.age(window.Number(int(entry.Index)))
	if isNew = isNew || p.interfaces.hasForgotten(file); isNew {
		dst = append(dst, p.header...)
	}
	dst, index := p.interfaces.declare(dst, p.format, file, packet.Interface, isNew)
	if p.metadata {
		seen := sighting{file, isNew, packet, packet.Frame(), &window.Layers[entry.Index]}
		dst = p.names.supply(dst, p.format, &seen)
		dst = p.secrets.supply(dst, p.format, &seen)
	}
	return p.format.AppendPacket(dst, packet, index)
}

// A sighting is a packet on its way into a file.
type sighting struct {
	file   *bucket.Key
	isNew  bool
	packet pcapio.Packet
	frame  []byte
	layers *dissect.Layers
}

func (s *sighting) payload() []byte { return s.frame[s.layers.Payload:s.layers.End] }

// Omitted reports whether secrets of an unknown type were left out, because
// they were too large to give to every file or came after some were begun.
func (p *Parts) Omitted() bool { return p.secrets.omitted }

// age goes by packet numbers, so that all encoders forget at the same places.
func (p *Parts) age(number uint64) {
	epoch := number / epochPackets
	if !p.stream || epoch <= p.epoch {
		return
	}
	for range min(epoch-p.epoch, keptEpochs) {
		p.interfaces.age()
		p.names.age()
		p.secrets.age()
	}
	p.epoch = epoch
}
