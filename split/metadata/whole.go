package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// Whole encodes one file with every block of its batches. Pcapng is copied as it
// is, and classic pcap is converted. The zero value is ready for use.
type Whole struct {
	// section is the last that was begun. Joined classic files with one header share theirs.
	section *pcapio.Section
}

// Append appends a batch's blocks, and each packet that has an entry.
func (w *Whole) Append(dst []byte, batch *session.Batch) []byte {
	blocks := batch.Blocks
	for i := range batch.Entries {
		index := batch.Entries[i].Index
		if i > 0 && index == batch.Entries[i-1].Index {
			continue
		}
		for ; len(blocks) > 0 && blocks[0].Before <= int(index); blocks = blocks[1:] {
			dst = w.appendBlock(dst, blocks[0])
		}
		packet := batch.Packets[index]
		dst = formatOf(packet.Interface.Section).AppendPacket(dst, packet, packet.Interface.Index)
	}
	for _, block := range blocks {
		dst = w.appendBlock(dst, block)
	}
	return dst
}

func (w *Whole) appendBlock(dst []byte, block pcapio.Block) []byte {
	format := formatOf(block.Section)
	switch {
	case !block.Section.Pcapng && block.Section == w.section:
		return dst
	case !block.Section.Pcapng:
		w.section = block.Section
		return format.AppendInterface(format.AppendSection(dst, block.Section), block.Interface)
	case block.Type == pcapio.SectionBlock:
		w.section = block.Section
	case block.Interface != nil:
		return format.AppendBlock(dst, block, block.Interface.Index)
	}
	return format.AppendBlock(dst, block, 0)
}

func formatOf(section *pcapio.Section) pcapio.PcapngFormat {
	return pcapio.PcapngFormat{BigEndian: section.BigEndian}
}
