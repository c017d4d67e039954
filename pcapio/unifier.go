package pcapio

import (
	"bytes"
	"errors"
	"slices"
)

// maxUnifiedComments bounds the section comments that are carried over, since
// they must share one block.
const maxUnifiedComments = 1 << 20

// errTooManyInterfaces means that inputs cannot be made one section.
var errTooManyInterfaces = errors.New("the inputs have more than 65,536 different interfaces, which one capture cannot hold; take fewer at a time")

// A Unifier combines the sections of many inputs into one. That is a classic pcap as
// long as all have the same file header, and otherwise pcapng. Interfaces with the same
// declaration become one, as suits rotated files. The zero Unifier is ready.
type Unifier struct {
	first  *Section
	pcapng bool
	format PcapngFormat

	comments     []string
	commentBytes int

	interfaces    []*unifiedInterface
	byDeclaration map[declaration]*unifiedInterface
	// recent caches the lookup in byDeclaration, which is costly.
	recent map[*Interface]*unifiedInterface

	// section is the one that was last added to a batch.
	section *Section
	// declared counts the interfaces that have been declared in it, and closed those
	// whose statistics have been added.
	declared, closed int
}

type declaration struct {
	index uint32 // in its own section, which keeps identical interfaces of one input apart
	block string
}

type unifiedInterface struct {
	// first is the first input interface with this declaration, and result is the output interface.
	first, result *Interface
	statistics    statisticsSum
}

// A UnifierInput is what a Unifier knows of one input. The zero value is ready.
type UnifierInput struct {
	// interfaces has an element for each index that has been in use.
	interfaces []inputInterface
	// statistics has the latest block about each interface of the current section.
	statistics map[*unifiedInterface]Block
}

type inputInterface struct {
	from    *Interface
	unified *unifiedInterface
}

// Observe takes note of an input's next block. It reports whether the caller must pass
// the block to AddBlock, which is so for all but sections, interfaces and statistics. An
// input's statistics count only after End.
func (u *Unifier) Observe(in *UnifierInput, b Block) (carry bool, err error) {
	switch b.Type {
	case SectionBlock:
		u.End(in)
		u.admit(b.Section)
	case InterfaceBlock, StatisticsBlock:
	default:
		return true, nil
	}
	if b.Interface == nil {
		return false, nil
	}
	unified := u.unify(in, b.Interface)
	if len(u.interfaces) > maxInterfaces {
		return false, errTooManyInterfaces
	}
	if b.Type == StatisticsBlock {
		if in.statistics == nil {
			in.statistics = map[*unifiedInterface]Block{}
		}
		b.Bytes = bytes.Clone(b.Bytes)
		in.statistics[unified] = b
	}
	return false, nil
}

// End adds the last statistics of an input to those of the others.
func (u *Unifier) End(in *UnifierInput) {
	for unified, b := range in.statistics {
		unified.statistics.add(b)
	}
	*in = UnifierInput{}
}

func (u *Unifier) admit(s *Section) {
	if u.first == nil {
		u.first, u.format.BigEndian = s, s.BigEndian
		u.byDeclaration = map[declaration]*unifiedInterface{}
		u.recent = map[*Interface]*unifiedInterface{}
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

func (u *Unifier) unify(in *UnifierInput, from *Interface) *unifiedInterface {
	if int(from.Index) < len(in.interfaces) && in.interfaces[from.Index].from == from {
		return in.interfaces[from.Index].unified
	}
	return u.find(in, from)
}

func (u *Unifier) find(in *UnifierInput, from *Interface) *unifiedInterface {
	const maxRecent = 1024
	unified := u.recent[from]
	if unified == nil {
		key := declaration{from.Index, string(u.format.AppendInterface(nil, from))}
		unified = u.byDeclaration[key]
		if unified == nil {
			unified = &unifiedInterface{first: from}
			u.byDeclaration[key] = unified
			u.interfaces = append(u.interfaces, unified)
		}
		if len(u.recent) == maxRecent {
			clear(u.recent)
		}
		u.recent[from] = unified
	}
	if missing := int(from.Index) + 1 - len(in.interfaces); missing > 0 {
		in.interfaces = append(in.interfaces, make([]inputInterface, missing)...)
	}
	in.interfaces[from.Index] = inputInterface{from, unified}
	return unified
}

// Declare adds the section and the interfaces that have been observed but not yet added.
// It returns false if the batch filled up first. Nothing else may be added until it has
// returned true.
func (u *Unifier) Declare(b *Builder) (done bool) {
	if u.first == nil {
		return true
	}
	if u.section == nil || u.section.Pcapng != u.pcapng {
		u.addSection(b)
	}
	for ; u.declared < len(u.interfaces) && !b.Full(); u.declared++ {
		unified := u.interfaces[u.declared]
		grown := u.format.AppendInterface(b.bytes, unified.first)
		block := grown[len(b.bytes):]
		unified.result = &Interface{
			Section: u.section, Index: uint32(u.declared), LinkType: unified.first.LinkType, clock: unified.first.clock,
			SnapLength: u.format.order().uint32(block[blockBody+4:]), Block: bytes.Clone(block),
		}
		b.endBlock(grown, InterfaceBlock, u.section, unified.result)
	}
	return u.declared == len(u.interfaces)
}

func (u *Unifier) addSection(b *Builder) {
	if !u.pcapng {
		only := u.interfaces[0]
		only.result = only.first
		u.section = only.first.Section
		u.declared = 1
		b.endBlock(append(b.bytes, u.section.Header...), SectionBlock, u.section, only.result)
		return
	}
	u.section = &Section{Pcapng: true, BigEndian: u.format.BigEndian, Header: u.format.appendSection(nil, u.first, u.comments)}
	u.declared = 0
	b.endBlock(append(b.bytes, u.section.Header...), SectionBlock, u.section, nil)
}

// AddPacket adds a copy of a packet whose interface has been declared.
func (u *Unifier) AddPacket(b *Builder, in *UnifierInput, p Packet) {
	if !u.pcapng {
		b.endPacket(append(b.bytes, p.Record...), u.interfaces[0].result)
		return
	}
	result := u.unify(in, p.Interface).result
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
