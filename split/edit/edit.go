package edit

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Edit replaces the packets that have an entry with edited copies, which live
// until the batch is released. Keys and wire lengths stay as they were.
//
// Unless it masks names, it may be applied to many batches at once, in any order.
type Edit struct {
	// SnapLength is the most bytes kept of each frame; 0 keeps all.
	SnapLength int
	// HeadersOnly cuts each frame after the last header that is understood.
	HeadersOnly bool
	// Mask is the fields to zero. If they identify hosts, only the numbers and the
	// secrets of pcapng's metadata are kept.
	Mask dissect.Fields
	// Tunnel gives the added ports of tunnels. Its depth does not matter.
	Tunnel dissect.Tunnel

	Unmasked Unmasked

	bare    pcapio.MetadataStripper
	names   nameMask
	arenas  arenas
	editors freeList[editor]
}

// An editor edits one batch at a time.
type editor struct {
	*Edit
	masker   dissect.Masker
	copier   bareCopier
	failures failureCounts
	// These are scratch space: whole for a frame that is masked before it is cut, and
	// uncut for a record that loses its options before it is cut.
	whole, uncut []byte
}

// IsOrdered reports whether the step must see the batches one at a time, in order.
func (e *Edit) IsOrdered() bool { return e.Mask&dissect.MaskName != 0 }

// IgnoresHeaders implements split.RecordStep.
func (e *Edit) IgnoresHeaders() bool { return e.Mask == 0 && !e.HeadersOnly }

// Apply edits the batch's packets.
func (e *Edit) Apply(batch *session.Batch) {
	if e.Mask.Identifies() {
		batch.Blocks = e.bare.BlocksKeepingSecrets(batch.Blocks)
	}
	arena := e.arenas.attachTo(batch)
	editor := e.editors.take(e.newEditor)
	editor.masker.Fields, editor.masker.Tunnel = e.Mask, e.Tunnel
	var selected []uint32
	if e.IsOrdered() {
		selected = batch.Selected
	}
	for i := range batch.Entries {
		index := batch.Entries[i].Index
		if i == 0 || index != batch.Entries[i-1].Index {
			selected = editor.followStreams(batch, selected, index)
			arena.records = editor.edit(arena.records, &batch.Packets[index], &batch.Layers[index])
		}
	}
	editor.followStreams(batch, selected, uint32(len(batch.Packets)))
	e.Unmasked.take(&editor.failures)
	e.editors.put(editor)
}

func (e *Edit) newEditor() *editor {
	return &editor{Edit: e, masker: dissect.Masker{ZeroNames: e.names.zero}, copier: bareCopier{bare: &e.bare}}
}

// followStreams shows the name mask the selected packets before an index, although
// they are not written. A packet is thus masked alike in every shard and under every
// limit. It returns the selected packets after the index.
func (e *editor) followStreams(batch *session.Batch, selected []uint32, index uint32) []uint32 {
	for ; len(selected) > 0 && selected[0] <= index; selected = selected[1:] {
		if i := selected[0]; i < index {
			e.whole = append(e.whole[:0], batch.Packets[i].Frame()...)
			e.mask(&batch.Packets[i], e.whole, &batch.Layers[i])
		}
	}
	return selected
}

// edit appends the packet's copy to records, if it needs one.
func (e *editor) edit(records []byte, packet *pcapio.Packet, layers *dissect.Layers) []byte {
	frame := packet.Frame()
	length := e.lengthKept(packet.Interface.LinkType, frame, layers)
	if length == len(frame) && e.Mask == 0 {
		return records
	}
	records = e.replace(records, packet, length)
	stop := dissect.Complete
	switch {
	case e.Mask == 0:
	case length == len(frame):
		stop = e.mask(packet, packet.Frame(), layers)
	default:
		// Some tunnels are recognised by their lengths, so the frame is masked before it is cut.
		e.whole = append(e.whole[:0], frame...)
		stop = e.mask(packet, e.whole, layers)
		copy(packet.Frame(), e.whole)
	}
	if stop != dissect.Complete && !e.HeadersOnly { // which cuts off what cannot be parsed
		e.failures.add(parseFailure{stop, packet.Interface.LinkType})
	}
	if length < len(frame) {
		clamp(layers, uint32(length))
	}
	return records
}

// replace appends a copy of the packet with so much of its frame to records, and points the packet at it.
func (e *editor) replace(records []byte, packet *pcapio.Packet, length int) []byte {
	if e.Mask.Identifies() && packet.Interface.Section.Pcapng {
		if length == len(packet.Frame()) {
			return e.copier.replace(records, packet)
		}
		e.uncut = e.copier.replace(e.uncut[:0], packet)
	}
	start := len(records)
	records = packet.AppendCut(records, length)
	packet.Record = records[start:]
	return records
}

// lengthKept returns how much of a frame is left after the cuts.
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

func (e *editor) mask(packet *pcapio.Packet, frame []byte, layers *dissect.Layers) dissect.Stop {
	if e.IsOrdered() {
		e.names.layers = layers
	}
	return e.masker.Mask(packet.Interface.LinkType, frame, layers)
}

// clamp keeps the offsets of the layers within a frame that was cut.
func clamp(layers *dissect.Layers, length uint32) {
	layers.OuterIP = min(layers.OuterIP, length)
	layers.IP = min(layers.IP, length)
	layers.Transport = min(layers.Transport, length)
	layers.Payload = min(layers.Payload, length)
	layers.End = min(layers.End, length)
}
