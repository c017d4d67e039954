// Package metadata encodes pcapng output: Whole for one file, and Parts for many
// files that each get what they need of a capture's metadata. Trim is the step
// that takes away what one file or an archive should not get.
//
// It does no I/O. Encoders append to the caller's memory and keep nothing that
// points into a window. Each is for one goroutine, and must be given the capture
// in order. What a file gets depends only on the capture and on which packets
// the file has, never on where windows end or on which files share an encoder.
package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// Whole encodes one file with every block of its windows. Pcapng is copied as it
// is, and classic pcap is converted. The zero Whole is ready.
type Whole struct {
	// section is the last that was begun. Joined classic files with one header share theirs.
	section *pcapio.Section
}

// Append appends a window's blocks, and each packet that has an entry.
func (w *Whole) Append(dst []byte, window *session.Batch) []byte {
	blocks := window.Blocks
	for i := range window.Entries {
		index := window.Entries[i].Index
		if i > 0 && index == window.Entries[i-1].Index {
			continue
		}
		for ; len(blocks) > 0 && blocks[0].Before <= int(index); blocks = blocks[1:] {
			dst = w.appendBlock(dst, blocks[0])
		}
		packet := window.Packets[index]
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
