package index

import (
	"sort"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// maxListedBytes bounds the headers that a Summary keeps.
const maxListedBytes = 1 << 20

// A Summary describes a capture as a whole. An index stores one, and the zero
// Summary is a split.Sink that makes the same from a split in which no packet
// has more than one entry.
type Summary struct {
	Traffic
	// CapturedBytes is the length of the frames as they are stored.
	CapturedBytes uint64
	// First and Last are the earliest and the latest time of a packet.
	First, Last pcapio.Time
	// Drops adds up the last statistics of each interface.
	Drops  uint64
	Pcapng bool
	// SectionCount and InterfaceCount are 1 for a classic pcap.
	SectionCount, InterfaceCount uint64
	// Interfaces lists the first interfaces: all, unless their headers take more
	// than 1 MiB.
	Interfaces []Interface
	Histogram  Histogram

	// headers holds the blocks that declare Interfaces.
	headers []byte
	full    bool
	// sectionStart is where the current section's interfaces begin in Interfaces.
	sectionStart int
	// drops has the last count of each interface of the current section.
	drops map[uint32]uint64

	// all counts the packets so far, though not by interface. pending counts those of
	// the current batch that have not been added to it.
	all, pending totals
	// hasTimeline is false for a summary that the first release stored.
	hasTimeline bool
	// lacksTunnelled is set for a summary that was stored before tunnels were counted.
	lacksTunnelled bool
	// marks is scratch space for Write.
	marks []session.Mark
}

// Tunnelled returns the traffic in tunnels. An older index does not know it.
func (s *Summary) Tunnelled() (traffic TunnelTraffic, known bool) {
	return s.all.tunnelled, !s.lacksTunnelled
}

// Timeline returns a summary's timeline, and how many packets have an earlier
// time than the one before them. An index of the first release knows neither.
func (s *Summary) Timeline() (timeline Timeline, outOfOrder uint64, known bool) {
	return s.all.timeline, s.all.outOfOrder, s.hasTimeline || s.Packets == 0
}

// An Interface is an interface and what was captured on it.
type Interface struct {
	*pcapio.Interface
	Packets, Drops uint64
}

// Write counts the batch's blocks and entries.
func (s *Summary) Write(batch *session.Batch) error {
	s.marks = s.marks[:0]
	for i := range batch.Entries {
		index := batch.Entries[i].Index
		s.marks = append(s.marks, session.Mark{Stamp: batch.Packets[index].Stamp(), Packet: index})
	}
	s.Count(batch, s.marks, dissect.TunnelDefault)
	return nil
}

// Count is Write for a split that has a tracker, and any depth. The tracker's marks have
// the times and lengths, which saves a cache miss for each record's header.
func (s *Summary) Count(batch *session.Batch, marks []session.Mark, depth dissect.Tunnel) {
	for i := range batch.Blocks {
		block := &batch.Blocks[i]
		before := sort.Search(len(marks), func(m int) bool { return int(marks[m].Packet) >= block.Before })
		s.countPackets(batch, marks[:before], depth)
		s.addBlock(block)
		marks = marks[before:]
	}
	s.countPackets(batch, marks, depth)
	s.Histogram = s.all.timeline.histogram(s.Histogram.Bins)
}

// Flush does nothing.
func (*Summary) Flush() error { return nil }

// Finish does nothing.
func (*Summary) Finish() error { return nil }

func (s *Summary) countPackets(batch *session.Batch, marks []session.Mark, depth dissect.Tunnel) {
	var inner dissect.Layers
	for i := range marks {
		mark := &marks[i]
		layers := &batch.Layers[mark.Packet]
		if layers.Flow.Protocol != dissect.TCP || layers.IsTunnelled() {
			s.pending.tunnelled.count(mark.Wire, layers, hidesFlow(&batch.Packets[mark.Packet], layers, depth, &inner))
		}
	}
	s.pending.addMarked(batch.Packets, marks)
	s.addPackets(&s.pending)
	s.pending.reset()
}

// addPackets takes the next packets, which are of the current section. It leaves
// Histogram as it is.
func (s *Summary) addPackets(more *totals) {
	if more.Packets == 0 {
		return
	}
	s.all.join(more)
	s.Traffic = s.all.Traffic
	s.CapturedBytes = s.all.captured
	s.First = s.all.earliest
	s.Last = s.all.latest
	s.hasTimeline = true
	listed := s.Interfaces[s.sectionStart:]
	for i, packets := range more.interfaces[:min(len(more.interfaces), len(listed))] {
		listed[i].Packets += packets
	}
}

func (s *Summary) listed(i *pcapio.Interface) *Interface {
	if at := s.sectionStart + int(i.Index); at < len(s.Interfaces) {
		return &s.Interfaces[at]
	}
	return nil
}

func (s *Summary) addBlock(block *pcapio.Block) {
	switch block.Type {
	case pcapio.SectionBlock:
		s.SectionCount++
		s.Pcapng = block.Section.Pcapng
		s.sectionStart = len(s.Interfaces)
		clear(s.drops)
		s.list(block)
	case pcapio.InterfaceBlock:
		s.list(block)
	case pcapio.StatisticsBlock:
		if drops, found := block.Drops(); found && block.Interface != nil {
			s.setDrops(block.Interface, drops)
		}
	}
}

// list keeps a block that declares a section or an interface.
func (s *Summary) list(block *pcapio.Block) {
	s.full = s.full || len(s.headers)+len(block.Bytes) > maxListedBytes
	if !s.full {
		s.headers = append(s.headers, block.Bytes...)
	}
	if block.Interface == nil {
		return
	}
	s.InterfaceCount++
	if !s.full {
		s.Interfaces = append(s.Interfaces, Interface{Interface: block.Interface})
	}
}

func (s *Summary) setDrops(i *pcapio.Interface, drops uint64) {
	if s.drops == nil {
		s.drops = make(map[uint32]uint64)
	}
	s.Drops += drops - s.drops[i.Index]
	s.drops[i.Index] = drops
	if listed := s.listed(i); listed != nil {
		listed.Drops = drops
	}
}

func (s *Summary) encode() []byte {
	s.Histogram = s.all.timeline.histogram(s.Histogram.Bins)
	page := column.AppendNumbers(nil, s.Packets, s.Bytes, s.CapturedBytes,
		uint64(s.First.Seconds), uint64(s.First.Nanos), uint64(s.Last.Seconds), uint64(s.Last.Nanos),
		s.Drops, bit(s.Pcapng), s.SectionCount, s.InterfaceCount)
	page = column.AppendBytes(s.Histogram.append(page), s.headers)
	for _, i := range s.Interfaces {
		page = column.AppendNumbers(page, i.Packets, i.Drops)
	}
	page = s.all.timeline.append(column.AppendNumbers(page, s.all.outOfOrder))
	return s.all.tunnelled.append(page)
}

// decode reports whether the page is well formed.
func (s *Summary) decode(page []byte) bool {
	in := column.NewFieldReader(page)
	s.Packets = in.Number()
	s.Bytes = in.Number()
	s.CapturedBytes = in.Number()
	s.First = timeOf(in.Number(), in.Number())
	s.Last = timeOf(in.Number(), in.Number())
	s.Drops = in.Number()
	s.Pcapng = in.Int(1) == 1
	s.SectionCount = in.Number()
	s.InterfaceCount = in.Number()
	s.Histogram.read(in)
	var parser pcapio.Parser
	var batch pcapio.Batch
	headers := in.Bytes()
	if n, err := parser.ParseStored(headers, &batch); err != nil || n < len(headers) {
		return false
	}
	for _, block := range batch.Blocks {
		if block.Interface != nil {
			s.Interfaces = append(s.Interfaces, Interface{block.Interface, in.Number(), in.Number()})
		}
	}
	s.hasTimeline = len(in.Rest()) > 0
	if s.hasTimeline {
		s.all.outOfOrder = in.Number()
		rest, ok := s.all.timeline.read(in)
		if !ok {
			return false
		}
		in = column.NewFieldReader(rest)
	}
	s.lacksTunnelled = len(in.Rest()) == 0
	if !s.lacksTunnelled {
		s.all.tunnelled.read(in)
	}
	return !in.Failed()
}
