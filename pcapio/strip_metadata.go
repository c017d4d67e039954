package pcapio

import (
	"runtime"
	"sync"
	"weak"
)

// A MetadataStripper strips a capture of all that pcapng can say about people and machines:
// comments, names, descriptions, addresses, secrets, hashes and custom data. It keeps
// counters, and what is needed to read packets.
//
// Each section and interface gets exactly one stripped copy, so that writers can still
// tell them apart by their pointers. The zero value is ready, and safe for concurrent
// use.
type MetadataStripper struct {
	sections   copyCache[Section]
	interfaces copyCache[Interface]
}

// A copyCache holds one copy of each original. It forgets the copy when the original
// is collected, so that memory stays flat over any number of sections.
type copyCache[T any] struct{ byOriginal sync.Map }

func (c *copyCache[T]) of(original *T, makeCopy func() *T) *T {
	key := weak.Make(original)
	cached, known := c.byOriginal.Load(key)
	if !known {
		cached, known = c.byOriginal.LoadOrStore(key, makeCopy())
		if !known {
			runtime.AddCleanup(original, func(key weak.Pointer[T]) { c.byOriginal.Delete(key) }, key)
		}
	}
	return cached.(*T)
}

func (b *MetadataStripper) section(s *Section) *Section {
	return b.sections.of(s, func() *Section {
		stripped := *s
		stripped.Header = PcapngFormat{s.BigEndian}.AppendSection(nil, new(Section))
		return &stripped
	})
}

// Interface returns the stripped copy of an interface. A classic pcap has nothing to
// strip.
func (b *MetadataStripper) Interface(i *Interface) *Interface {
	if !i.Section.Pcapng {
		return i
	}
	return b.interfaces.of(i, func() *Interface {
		stripped := *i
		stripped.Section = b.section(i.Section)
		list := optionsAt(i.Section.order(), i.Block, interfaceOptions)
		stripped.Block = PcapngFormat{i.Section.BigEndian}.appendKeeping(nil, i.Block[:interfaceOptions], list, func(code uint16) bool {
			return code == optionResolution || code == optionFCSLength || code == optionTimeOffset
		})
		return &stripped
	})
}

// Blocks replaces blocks, in place, with their stripped forms. It drops those that
// are nothing but metadata.
func (b *MetadataStripper) Blocks(blocks []Block) []Block { return b.strip(blocks, false) }

func (b *MetadataStripper) strip(blocks []Block, keepSecrets bool) []Block {
	kept := blocks[:0]
	for _, block := range blocks {
		f := PcapngFormat{block.Section.BigEndian}
		switch {
		case !block.Section.Pcapng:
		case block.Type == SectionBlock:
			block.Section = b.section(block.Section)
			block.Bytes = block.Section.Header
		case block.Type == InterfaceBlock:
			block.Interface = b.Interface(block.Interface)
			block.Section = block.Interface.Section
			block.Bytes = block.Interface.Block
		case block.Type == StatisticsBlock:
			block.Bytes = f.appendKeeping(nil, block.Bytes[:statisticsOptions], block.options(), func(code uint16) bool {
				return code >= optionStartTime && code <= optionLastCounter
			})
			block.Interface = b.Interface(block.Interface)
			block.Section = block.Interface.Section
		case block.Type == SecretsBlock && keepSecrets:
			_, data := block.Secrets()
			fixed := block.Bytes[:min(secretsData+len(data), len(block.Bytes)-blockTrailer)]
			block.Bytes = f.appendKeeping(nil, fixed, optionList{}, nil)
			block.Section = b.section(block.Section)
		default:
			continue
		}
		kept = append(kept, block)
	}
	return kept
}

// AppendStripped appends a copy of a packet's record that keeps, of its options, only
// the flags and the count of drops.
func AppendStripped(dst []byte, p Packet) []byte {
	if p.isClassic() {
		return append(dst, p.Record...)
	}
	return appendStrippedBlock(dst, p)
}

func appendStrippedBlock(dst []byte, p Packet) []byte {
	const optionFlags = 2
	frameEnd := packetFrame + len(p.Frame())
	if p.blockType() == simplePacketBlock {
		frameEnd = simpleFrame + len(p.Frame())
	}
	return PcapngFormat{p.Interface.Section.BigEndian}.appendKeeping(dst, p.Record[:frameEnd], p.options(), func(code uint16) bool {
		return code == optionFlags || code == optionPacketDrops
	})
}

// appendKeeping appends a block, given its part before the options, with only the
// options that keep accepts. Those are all numbers, so a value of over 8 bytes is
// dropped.
func (f PcapngFormat) appendKeeping(dst, fixed []byte, list optionList, keep func(code uint16) bool) []byte {
	start := len(dst)
	dst = appendPadded(dst, fixed)
	optionsStart := len(dst)
	for code, value, ok := list.next(); ok; code, value, ok = list.next() {
		if keep(code) && len(value) <= 8 {
			dst = f.appendOption(dst, code, value)
		}
	}
	if len(dst) > optionsStart {
		dst = f.appendOption(dst, optionEnd, nil)
	}
	return f.end(dst, start)
}

// BlocksKeepingSecrets is Blocks, but keeps decryption secrets, without their comments.
func (b *MetadataStripper) BlocksKeepingSecrets(blocks []Block) []Block { return b.strip(blocks, true) }
