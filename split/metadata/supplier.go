package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A stream's files are remembered for this epoch and the next, for the sake of
// their interfaces, and of secrets and names that come late.
const (
	epochPackets = 1 << 17
	keptEpochs   = 2
)

// A supplier holds back a capture's names and secrets, and gives each file those
// of its own packets.
type supplier struct {
	stream bool
	epoch  uint64

	audience audience
	names    nameRecords
	keys     keys
}

// A sighting is a packet on its way into a file.
type sighting struct {
	Packet
	linkType uint16
	isNew    bool
}

// deliveries holds blocks for files that exist already.
type deliveries map[session.Key][]byte

func newSupplier(stream bool, sharing *Sharing) *supplier {
	s := &supplier{stream: stream}
	s.names.audience, s.keys = &s.audience, keys{Sharing: sharing, audience: &s.audience, stream: stream}
	return s
}

func sightingOf(file *session.Key, window *session.Batch, index uint32, isNew bool) sighting {
	packet := &window.Packets[index]
	frame := packet.Frame()
	return sighting{
		Packet{File: file, Frame: frame, Layers: &window.Layers[index], Snapped: packet.WireLength() > uint32(len(frame))},
		packet.Interface.LinkType, isNew,
	}
}

// observe takes a block of names or secrets, and returns what files that exist already need of it.
func (s *supplier) observe(format pcapio.PcapngFormat, block pcapio.Block) deliveries {
	late := deliveries{}
	if block.Type == pcapio.NamesBlock {
		s.names.observe(format, block, late)
	} else {
		s.keys.observe(format, block, late)
	}
	return late
}

// advance is told the number of the next packet, so that all encoders forget at
// the same places. It returns how many epochs of a stream have ended.
func (s *supplier) advance(number uint64) (ended int) {
	epoch := number / epochPackets
	if epoch <= s.epoch {
		return 0
	}
	for range min(epoch-s.epoch, keptEpochs) {
		if s.keys.finder != nil {
			s.keys.finder.Age()
		}
		if s.stream {
			s.audience.age()
			s.names.forget()
			s.keys.forget()
			ended++
		}
	}
	s.epoch = epoch
	return ended
}

// numberAt returns the number of the packet that follows a block.
func numberAt(window *session.Batch, block pcapio.Block) uint64 {
	if block.Before > 0 {
		return window.Number(block.Before-1) + 1
	}
	return window.First
}

func (s *supplier) finish() {
	for range keptEpochs {
		s.keys.forget()
	}
}
