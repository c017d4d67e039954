package pcapio

import (
	"bytes"
	"slices"
)

// maxMergedComments bounds the section comments that a merge carries over,
// since they must share one block.
const maxMergedComments = 1 << 20

// A mergeEncoder writes the parts of many captures as one. It is shown every
// input's first section before it writes anything.
type mergeEncoder struct {
	first  *Section
	pcapng bool
	format PcapngFormat

	comments     []string
	commentBytes int

	// indexes finds an interface that an earlier input declared in the same way,
	// as rotated files do.
	indexes map[declaration]uint32
	// counted says, for each interface, whether statistics have been given for it.
	counted []bool
}

type declaration struct {
	index uint32 // in its own section, which keeps twins within one input apart
	block string
}

// A mergedInterface is what one input's interface has become.
type mergedInterface struct {
	packets    uint32
	statistics uint32
	counted    bool // statistics is set
}

func (e *mergeEncoder) admit(s *Section) {
	if e.first == nil {
		e.first, e.format.BigEndian, e.indexes = s, s.BigEndian, map[declaration]uint32{}
	}
	e.pcapng = e.pcapng || s.Pcapng || !bytes.Equal(s.Header, e.first.Header)
	list := s.options()
	for code, value := range list.all() {
		if code == optionComment && s != e.first && e.commentBytes < maxMergedComments &&
			!slices.Contains(e.comments, string(value)) && !bytes.Contains(e.first.Header, value) {
			e.comments = append(e.comments, string(value))
			e.commentBytes += optionHeader + len(value)
		}
	}
}

func (e *mergeEncoder) accepts(s *Section) bool {
	return e.pcapng || bytes.Equal(s.Header, e.first.Header)
}

func (e *mergeEncoder) appendHeader(dst []byte) []byte {
	if !e.pcapng {
		return append(dst, e.first.Header...)
	}
	return e.format.appendSection(dst, e.first, e.comments)
}

func (e *mergeEncoder) appendPacket(dst []byte, p Packet, interfaces []mergedInterface) []byte {
	if !e.pcapng {
		return append(dst, p.Record...)
	}
	return e.format.AppendPacket(dst, p, interfaces[p.Interface.Index].packets)
}

// appendBlock also keeps the interfaces of the block's input up to date.
func (e *mergeEncoder) appendBlock(dst []byte, b Block, interfaces *[]mergedInterface) []byte {
	switch {
	case !e.pcapng:
		return dst
	case b.Type == StatisticsBlock:
		return e.appendStatistics(dst, b, &(*interfaces)[b.Interface.Index])
	case b.Type == SectionBlock:
		*interfaces = (*interfaces)[:0]
	case b.Type != InterfaceBlock:
		return e.format.AppendBlock(dst, b, 0)
	}
	if b.Interface == nil {
		return dst
	}
	key := declaration{b.Interface.Index, string(e.format.AppendInterface(nil, b.Interface))}
	index, known := e.indexes[key]
	if !known {
		dst, index = e.declare(dst, b.Interface)
		e.indexes[key] = index
	}
	*interfaces = append(*interfaces, mergedInterface{packets: index})
	return dst
}

func (e *mergeEncoder) declare(dst []byte, i *Interface) (_ []byte, index uint32) {
	e.counted = append(e.counted, false)
	return e.format.AppendInterface(dst, i), uint32(len(e.counted) - 1)
}

// appendStatistics gives the counters of each input an interface of their own,
// because a later block about the same one would replace them.
func (e *mergeEncoder) appendStatistics(dst []byte, b Block, merged *mergedInterface) []byte {
	if !merged.counted {
		merged.statistics, merged.counted = merged.packets, true
		if e.counted[merged.packets] {
			dst, merged.statistics = e.declare(dst, b.Interface)
		}
		e.counted[merged.statistics] = true
	}
	return e.format.AppendBlock(dst, b, merged.statistics)
}
