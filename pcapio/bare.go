package pcapio

import (
	"runtime"
	"sync"
	"weak"
)

// Bare strips a capture of all that pcapng can say about people and machines:
// comments, names, descriptions, addresses, secrets, hashes and custom data. It
// keeps what is needed to read packets, and counters.
//
// Each section and interface gets one bare twin, so that writers can still tell
// them apart by their pointers. The zero Bare is ready, and safe for concurrent use.
type Bare struct {
	sections   twins[Section]
	interfaces twins[Interface]
}

// twins forgets a twin along with its original, so that memory stays flat over
// any number of sections.
type twins[T any] struct{ byOriginal sync.Map }

func (t *twins[T]) of(original *T, fresh func() *T) *T {
	key := weak.Make(original)
	twin, known := t.byOriginal.Load(key)
	if !known {
		twin, known = t.byOriginal.LoadOrStore(key, fresh())
		if !known {
			runtime.AddCleanup(original, func(key weak.Pointer[T]) { t.byOriginal.Delete(key) }, key)
		}
	}
	return twin.(*T)
}

func (b *Bare) section(s *Section) *Section {
	return b.sections.of(s, func() *Section {
		twin := *s
		twin.Header = PcapngFormat{s.BigEndian}.AppendSection(nil, new(Section))
		return &twin
	})
}

// Interface returns the bare twin of an interface. That of a classic pcap is itself.
func (b *Bare) Interface(i *Interface) *Interface {
	if !i.Section.Pcapng {
		return i
	}
	return b.interfaces.of(i, func() *Interface {
		twin := *i
		twin.Section = b.section(i.Section)
		list := optionsAt(i.Section.order(), i.Block, interfaceOptions)
		twin.Block = PcapngFormat{i.Section.BigEndian}.appendKeeping(nil, i.Block[:interfaceOptions], list, func(code uint16) bool {
			return code == optionResolution || code == optionFCSLength || code == optionTimeOffset
		})
		return &twin
	})
}

// Blocks replaces blocks, in place, with their bare forms. Those that have none
// are dropped.
func (b *Bare) Blocks(blocks []Block) []Block {
	const firstCounter, lastCounter = 2, 8
	kept := blocks[:0]
	for _, block := range blocks {
		switch {
		case !block.Section.Pcapng:
		case block.Type == SectionBlock:
			block.Section = b.section(block.Section)
			block.Bytes = block.Section.Header
		case block.Type == InterfaceBlock:
			block.Interface = b.Interface(block.Interface)
			block.Section, block.Bytes = block.Interface.Section, block.Interface.Block
		case block.Type == StatisticsBlock:
			f := PcapngFormat{block.Section.BigEndian}
			block.Bytes = f.appendKeeping(nil, block.Bytes[:statisticsOptions], block.options(), func(code uint16) bool {
				return code >= firstCounter && code <= lastCounter
			})
			block.Interface = b.Interface(block.Interface)
			block.Section = block.Interface.Section
		default:
			continue
		}
		kept = append(kept, block)
	}
	return kept
}

// AppendBare appends a copy of a packet's record that keeps, of its options, only
// the flags and the count of drops.
func AppendBare(dst []byte, p Packet) []byte {
	if p.isClassic() {
		return append(dst, p.Record...)
	}
	return appendBareBlock(dst, p)
}

func appendBareBlock(dst []byte, p Packet) []byte {
	const optionFlags = 2
	frameEnd := packetFrame + len(p.Frame())
	if p.blockType() == simplePacketBlock {
		frameEnd = simpleFrame + len(p.Frame())
	}
	return PcapngFormat{p.Interface.Section.BigEndian}.appendKeeping(dst, p.Record[:frameEnd], p.options(), func(code uint16) bool {
		return code == optionFlags || code == optionPacketDrops
	})
}

// appendKeeping appends a block, given its part before the options, with those
// options that it is to keep. All of them are numbers, of 8 bytes at most.
func (f PcapngFormat) appendKeeping(dst, fixed []byte, list options, keep func(code uint16) bool) []byte {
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
