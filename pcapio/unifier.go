package pcapio

import (
	"bytes"
	"errors"
	"slices"
)

// maxUnifiedComments bounds the section comments that are carried over, since
// they must share one block.
const maxUnifiedComments = 1 << 20

// ErrTooManyInterfaces means that inputs cannot be made one section.
var ErrTooManyInterfaces = errors.New("the inputs have more than 65,536 different interfaces, which one capture cannot hold; take fewer at a time")

// A Unifier makes one section of the parts of many. That is a classic pcap as
// long as all have the same file header, and otherwise pcapng. Interfaces that are
// declared alike become one, as suits rotated files. The zero Unifier is ready.
type Unifier struct {
	first  *Section
	pcapng bool
	format PcapngFormat

	comments     []string
	commentBytes int

	interfaces    []*unifiedInterface
	byDeclaration map[declaration]*unifiedInterface
	// recent spares making a declaration for an interface that was seen lately.
	recent map[*Interface]*unifiedInterface

	// section is the one that was last added to a batch. Of the interfaces, so
	// many have been declared in it, and so many have had their statistics added.
	section          *Section
	declared, closed int
}

type declaration struct {
	index uint32 // in its own section, which keeps twins within one input apart
	block string
}

type unifiedInterface struct {
	// first is the one that was declared first, and result what all become.
	first, result *Interface
	statistics    statisticsSum
}

// A Strand is what a Unifier knows of one input. The zero Strand is ready.
type Strand struct {
	// interfaces has an element for each index that has been in use.
	interfaces []strandInterface
	// statistics has the latest block about each interface of the current section.
	statistics map[*unifiedInterface]Block
}

type strandInterface struct {
	from    *Interface
	unified *unifiedInterface
}

// Observe takes note of an input's next block. It reports whether the block is
// one that must be given to AddBlock, and is not just news of a section or an
// interface. A Strand that is dropped without End has added no statistics.
func (u *Unifier) Observe(s *Strand, b Block) (carry bool, err error) {
	switch b.Type {
	case SectionBlock:
		u.End(s)
		u.admit(b.Section)
	case InterfaceBlock, StatisticsBlock:
	default:
		return true, nil
	}
	if b.Interface == nil {
		return false, nil
	}
	unified := u.unify(s, b.Interface)
	if len(u.interfaces) > maxInterfaces {
		return false, ErrTooManyInterfaces
	}
	if b.Type == StatisticsBlock {
		if s.statistics == nil {
			s.statistics = map[*unifiedInterface]Block{}
		}
		b.Bytes = bytes.Clone(b.Bytes)
		s.statistics[unified] = b
	}
	return false, nil
}

// End adds the last statistics of an input to those of the others.
func (u *Unifier) End(s *Strand) {
	for unified, b := range s.statistics {
		unified.statistics.add(b)
	}
	*s = Strand{}
}

func (u *Unifier) admit(s *Section) {
	if u.first == nil {
		u.first, u.format.BigEndian = s, s.BigEndian
		u.byDeclaration, u.recent = map[declaration]*unifiedInterface{}, map[*Interface]*unifiedInterface{}
	}
	u.pcapng = u.pcapng || s.Pcapng || !bytes.Equal(s.Header, u.first.Header)
	list := s.options()
	for code, value := range list.all() {
		if code == optionComment && u.commentBytes < maxUnifiedComments &&
			!bytes.Contains(u.first.Header, value) && !slices.Contains(u.comments, string(value)) {
			u.comments = append(u.comments, string(value))
			u.commentBytes += optionHeader + len(value)
		}
	}
}

func (u *Unifier) unify(s *Strand, from *Interface) *unifiedInterface {
	if int(from.Index) < len(s.interfaces) && s.interfaces[from.Index].from == from {
		return s.interfaces[from.Index].unified
	}
	return u.find(s, from)
}

func (u *Unifier) find(s *Strand, from *Interface) *unifiedInterface {
	const maxRecent = 1024
	unified := u.recent[from]
	if unified == nil {
		key := declaration{from.Index, string(u.format.AppendInterface(nil, from))}
		unified = u.byDeclaration[key]
		if unified == nil {
			unified = &unifiedInterface{first: from}
			u.byDeclaration[key], u.interfaces = unified, append(u.interfaces, unified)
		}
		if len(u.recent) == maxRecent {
			clear(u.recent)
		}
		u.recent[from] = unified
	}
	if missing := int(from.Index) + 1 - len(s.interfaces); missing > 0 {
		s.interfaces = append(s.interfaces, make([]strandInterface, missing)...)
	}
	s.interfaces[from.Index] = strandInterface{from, unified}
	return unified
}

// Declare adds the section and the interfaces that have been observed and not yet
// added. It must return true, which it does unless the batch fills up, before
// anything else is added.
func (u *Unifier) Declare(b *Builder) (done bool) {
	if u.first == nil {
		return true
	}
	if u.section == nil || u.section.Pcapng != u.pcapng {
		u.addSection(b)
	}
	for ; u.declared < len(u.interfaces) && !b.Full(); u.declared++ {
		unified, grown := u.interfaces[u.declared], u.format.AppendInterface(b.bytes, u.interfaces[u.declared].first)
		unified.result = &Interface{
			Section: u.section, Index: uint32(u.declared), LinkType: unified.first.LinkType, clock: unified.first.clock,
			SnapLength: u.format.order().uint32(grown[len(b.bytes)+blockBody+4:]), Block: bytes.Clone(grown[len(b.bytes):]),
		}
		b.endBlock(grown, InterfaceBlock, u.section, unified.result)
	}
	return u.declared == len(u.interfaces)
}

func (u *Unifier) addSection(b *Builder) {
	if only := u.interfaces; !u.pcapng {
		u.section, u.declared, only[0].result = only[0].first.Section, 1, only[0].first
		b.endBlock(append(b.bytes, u.section.Header...), SectionBlock, u.section, only[0].result)
		return
	}
	u.section = &Section{Pcapng: true, BigEndian: u.format.BigEndian, Header: u.format.appendSection(nil, u.first, u.comments)}
	u.declared = 0
	b.endBlock(append(b.bytes, u.section.Header...), SectionBlock, u.section, nil)
}

// AddPacket adds a copy of a packet whose interface has been declared.
func (u *Unifier) AddPacket(b *Builder, s *Strand, p Packet) {
	if !u.pcapng {
		b.endPacket(append(b.bytes, p.Record...), u.interfaces[0].result)
		return
	}
	result := u.unify(s, p.Interface).result
	b.endPacket(u.format.AppendPacket(b.bytes, p, result.Index), result)
}

// AddBlock adds a copy of a block that Observe said to carry.
func (u *Unifier) AddBlock(b *Builder, block Block) {
	b.endBlock(u.format.AppendBlock(b.bytes, block, 0), block.Type, u.section, nil)
}

// AddStatistics adds one block for each interface that had any, when all inputs
// have ended. It reports whether the batch had room for them all.
func (u *Unifier) AddStatistics(b *Builder) (done bool) {
	for ; u.closed < u.declared && !b.Full(); u.closed++ {
		if unified := u.interfaces[u.closed]; unified.statistics.blocks > 0 {
			b.endBlock(unified.statistics.append(b.bytes, u.format, unified.result.Index), StatisticsBlock, u.section, unified.result)
		}
	}
	return u.closed == u.declared
}
