package step

import (
	"slices"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// Edit replaces the packets that have an entry with edited copies, which live
// until the window is released. Keys and wire lengths stay as they were.
//
// Unlike other steps, it may be applied to many windows at once, in any order.
type Edit struct {
	// SnapLength is the most bytes kept of each frame; 0 keeps all.
	SnapLength int
	// HeadersOnly cuts each frame after the last header that is understood.
	HeadersOnly bool
	// Mask is the fields to zero. With MaskIP or MaskName, name resolution
	// blocks are dropped too, because they list both.
	Mask dissect.Fields
	// Tunnel gives the added ports of tunnels. Its depth does not matter.
	Tunnel dissect.Tunnel

	Unmasked Unmasked

	arenas  arenas
	editors freeList[editor]
}

// An editor edits one window at a time.
type editor struct {
	*Edit
	masker dissect.Masker
	names  nameMask
	missed misses
	// whole is the copy of a frame that is masked before it is cut.
	whole []byte
}

// Apply edits the window's packets.
func (e *Edit) Apply(window *bucket.Window) {
	if e.Mask&(dissect.MaskIP|dissect.MaskName) != 0 {
		window.Blocks = slices.DeleteFunc(window.Blocks, func(block pcapio.Block) bool {
			return block.Type == pcapio.NamesBlock
		})
	}
	arena, editor := e.arenas.lendTo(window), e.editors.take(e.newEditor)
	editor.masker.Fields, editor.masker.Tunnel = e.Mask, e.Tunnel
	for i := range window.Entries {
		index := window.Entries[i].Index
		if i == 0 || index != window.Entries[i-1].Index {
			arena.records = editor.edit(arena.records, &window.Packets[index], &window.Layers[index])
		}
	}
	e.Unmasked.take(&editor.missed)
	e.editors.put(editor)
}

func (e *Edit) newEditor() *editor {
	fresh := &editor{Edit: e}
	fresh.masker.ZeroNames = fresh.names.zero
	return fresh
}

// edit appends the packet's copy to records, if it needs one.
func (e *editor) edit(records []byte, packet *pcapio.Packet, layers *dissect.Layers) []byte {
	frame := packet.Frame()
	length := e.lengthKept(packet.Interface.LinkType, frame, layers)
	if length == len(frame) && e.Mask == 0 {
		return records
	}
	start := len(records)
	records = packet.AppendCut(records, length)
	packet.Record = records[start:]
	switch {
	case e.Mask == 0:
	case length == len(frame):
		e.mask(packet, packet.Frame(), layers)
	default:
		// Some tunnels are told by lengths that a cut would make wrong.
		e.whole = append(e.whole[:0], frame...)
		e.mask(packet, e.whole, layers)
		copy(packet.Frame(), e.whole)
	}
	if length < len(frame) {
		clamp(layers, uint32(length))
	}
	return records
}

func (e *editor) lengthKept(linkType uint16, frame []byte, layers *dissect.Layers) int {
	length := len(frame)
	if e.HeadersOnly {
		length = dissect.HeadersEnd(linkType, frame, e.Tunnel, layers)
	}
	if e.SnapLength > 0 {
		return min(length, e.SnapLength)
	}
	return length
}

func (e *editor) mask(packet *pcapio.Packet, frame []byte, layers *dissect.Layers) {
	e.names.runsOn = false
	linkType := packet.Interface.LinkType
	stop := e.masker.Mask(linkType, frame, layers)
	if e.Mask&dissect.MaskName != 0 && layers.Fragment&dissect.LaterFragment != 0 {
		zeroNamesInFragment(frame, layers)
	}
	switch {
	case e.HeadersOnly: // what the mask has missed is cut off
	case stop != dissect.Complete:
		e.missed.add(miss{causeOf(stop), linkType})
	case e.names.runsOn && len(frame) >= int(packet.WireLength()):
		e.missed.add(miss{cause: splitName})
	}
}

func clamp(layers *dissect.Layers, length uint32) {
	layers.OuterIP = min(layers.OuterIP, length)
	layers.IP = min(layers.IP, length)
	layers.Transport = min(layers.Transport, length)
	layers.Payload = min(layers.Payload, length)
	layers.End = min(layers.End, length)
}
