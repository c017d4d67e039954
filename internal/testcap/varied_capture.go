package testcap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// This file draws captures that mix all that makes real ones awkward:
// fragments in any order, tunnels, several interfaces and sections, times out of
// order, reused ports, retransmissions, and blocks of names, secrets and statistics.

// A Varied stays valid when any of its Records are removed, so a failing test
// can cut it down.
type Varied struct {
	Pcapng   bool
	Sections []VariedSection
	Records  []VariedRecord
}

// A VariedSection of a pcapng file has an interface for each of its LinkTypes. A
// classic pcap has one section with one interface.
type VariedSection struct {
	Format
	// LateInterfaces puts each interface block just before its first use.
	LateInterfaces bool
}

// A VariedRecord is a packet, or another pcapng block if Block is set.
type VariedRecord struct {
	Packet
	Section int
	Block   []byte

	isStatistics bool
}

// NewVaried draws a capture of about this many conversations, of some 6 KB each. Each
// is short against the whole, so that an index can rule most of the capture out.
func NewVaried(random *rand.Rand, conversations int) Varied {
	d := drawing{Rand: random, span: time.Duration(conversations) * 300 * time.Millisecond}
	for range conversations {
		d.converse()
	}
	slices.SortStableFunc(d.events, func(a, b event) int { return a.time.Compare(b.time) })
	if d.oneIn(2) {
		d.disturbTimes()
	}
	c := Varied{Pcapng: d.oneIn(2)}
	c.Sections = d.sections(c.Pcapng)
	for i, e := range d.events {
		section := i * len(c.Sections) / len(d.events)
		c.Records = append(c.Records, d.records(e, section, c.Sections[section].Format, c.Pcapng)...)
	}
	return c
}

// VariedOf returns a classic capture of Ethernet packets as a link of this type would carry them.
func VariedOf(linkType uint16, packets []Packet) Varied {
	c := Varied{Sections: []VariedSection{{Format: Format{LinkTypes: []uint16{linkType}}}}}
	for _, p := range packets {
		p.Frame = OnLink(linkType, p.Frame)
		p.LinkType, p.WireLength = linkType, len(p.Frame)
		c.Records = append(c.Records, VariedRecord{Packet: p})
	}
	return c
}

// Packets returns the packets as a reader should find them.
func (c Varied) Packets() (packets []Packet) {
	for _, r := range c.Records {
		if r.Block == nil {
			packets = append(packets, r.Packet)
		}
	}
	return packets
}

// Bytes returns the capture as a file.
func (c Varied) Bytes() []byte {
	if !c.Pcapng {
		return c.Sections[0].Pcap(c.Packets())
	}
	var out []byte
	records := c.Records
	for number, s := range c.Sections {
		out = append(out, s.SectionBlock(s.Option(1, fmt.Append(nil, "section ", number)))...)
		declared := 0
		declare := func(count int) {
			for ; declared < count; declared++ {
				out = append(out, s.InterfaceBlock(s.LinkTypes[declared], s.Option(2, fmt.Append(nil, "if", declared)))...)
			}
		}
		declare(1)
		if !s.LateInterfaces {
			declare(len(s.LinkTypes))
		}
		for ; len(records) > 0 && records[0].Section == number; records = records[1:] {
			r := records[0]
			declare(r.Interface + 1)
			if r.Block == nil {
				r.Block = s.PacketBlock(r.Packet)
			}
			out = append(out, r.Block...)
		}
	}
	return out
}

// FirstSection returns the capture's first section, without its statistics, and with all its interfaces at the start.
func (c Varied) FirstSection() Varied {
	first := Varied{Pcapng: c.Pcapng, Sections: []VariedSection{{Format: c.Sections[0].Format}}}
	for _, r := range c.Records {
		if r.Section == 0 && !r.isStatistics {
			first.Records = append(first.Records, r)
		}
	}
	return first
}

// Pieces deals the records to captures whose merge by time has the packets in
// their present order. The pieces either overlap in time, or follow each other as
// rotated files do.
func (c Varied) Pieces(random *rand.Rand, count int, overlap bool) []Varied {
	pieces := slices.Repeat([]Varied{{Pcapng: c.Pcapng, Sections: c.Sections}}, count)
	var latest time.Time
	current := 0
	for i, r := range c.Records {
		// A merge would move any other packet ahead of those before it.
		if r.Block == nil && r.Time.After(latest) {
			latest = r.Time
			if !overlap {
				current = i * count / len(c.Records)
			} else if random.IntN(4) == 0 {
				current = random.IntN(count)
			}
		}
		pieces[current].Records = append(pieces[current].Records, r)
	}
	return pieces
}

func (d *drawing) sections(pcapng bool) []VariedSection {
	sections, mostInterfaces := make([]VariedSection, 1), 1
	if pcapng {
		sections, mostInterfaces = make([]VariedSection, pick(d, 1, 1, 2, 3)), 4
	}
	linkType := func() uint16 {
		return pick[uint16](d, Ethernet, Ethernet, Ethernet, Ethernet, Raw, linuxCooked, PKTAP)
	}
	usual, mixed, nanos := linkType(), pcapng && d.oneIn(3), d.oneIn(3)
	for i := range sections {
		s := &sections[i]
		s.BigEndian, s.Nanos, s.LateInterfaces = d.oneIn(4), nanos, d.oneIn(2)
		for range 1 + d.IntN(mostInterfaces) {
			if mixed {
				s.LinkTypes = append(s.LinkTypes, pick(d, linkType(), linkType(), linkType(), privateLink))
			} else {
				s.LinkTypes = append(s.LinkTypes, usual)
			}
		}
	}
	return sections
}

// disturbTimes moves some times, and leaves the order of the packets.
func (d *drawing) disturbTimes() {
	for i := 1; i < len(d.events); i++ {
		switch e := &d.events[i]; {
		case d.oneIn(20):
			e.time = d.events[i-1].time
		case d.oneIn(19):
			e.time = e.time.Add(-d.duration(pick(d, time.Millisecond, time.Second, 100*time.Second)))
		case d.oneIn(2 * len(d.events)):
			e.time = e.time.Add(time.Hour)
		}
	}
}

func (d *drawing) records(e event, section int, f Format, pcapng bool) []VariedRecord {
	const namesType, statisticsType, droppedOption = 4, 5, 5
	r := VariedRecord{Section: section}
	switch {
	case e.frame != nil:
	case !pcapng:
		return nil
	case e.keyLog != "":
		r.Block = f.SecretsBlock(e.keyLog)
		return []VariedRecord{r}
	default:
		kind := uint16(1 + e.host.BitLen()/128)
		r.Block = f.Block(namesType, f.Option(kind, append(e.host.AsSlice(), e.name+"\x00"...)), f.Words(0))
		return []VariedRecord{r}
	}
	r.Time, r.Interface = e.time, e.port%len(f.LinkTypes)
	r.LinkType = f.LinkTypes[r.Interface]
	r.Frame = OnLink(r.LinkType, e.frame)
	r.WireLength = len(r.Frame)
	if d.oneIn(40) {
		r.Frame = r.Frame[:1+d.IntN(len(r.Frame))]
	}
	if pcapng && d.oneIn(30) {
		r.Comments, r.Flags = []string{"a comment"}, 1
	}
	if !pcapng || !d.oneIn(60) {
		return []VariedRecord{r}
	}
	statistics := VariedRecord{Section: section, Packet: Packet{Interface: r.Interface}, isStatistics: true}
	dropped := f.Option(droppedOption, f.Order().AppendUint64(nil, d.Uint64N(100)))
	statistics.Block = f.Block(statisticsType, f.Words(uint32(r.Interface), 0, 0), dropped, f.Words(0))
	return []VariedRecord{r, statistics}
}
