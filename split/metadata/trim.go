package metadata

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A Policy says what is left of a capture's metadata.
type Policy struct {
	Secrets, Names Keep
	// Altered is set if the output is not the capture as it was. The blocks and
	// options that forbid being copied into such a file are then dropped.
	Altered bool
}

// Trim is the step that applies a Policy, as if all packets that have an entry
// went to one file. What is Needed comes just ahead of the first packet that needs
// it or, if the capture has it later, where the capture has it.
type Trim struct {
	policy   Policy
	supplier *supplier
	stripper pcapio.Stripper
	blocks   []pcapio.Block
	file     session.Key
}

// NewTrim returns the step for one capture. The stream is as for NewParts. Where
// secrets are Needed, sharing hears what could not be placed.
func NewTrim(policy Policy, stream bool, sharing *Sharing) *Trim {
	return &Trim{policy: policy, supplier: newSupplier(stream, sharing)}
}

// Apply rewrites the window's blocks.
func (t *Trim) Apply(w *session.Batch) {
	t.blocks = t.blocks[:0]
	blocks := w.Blocks
	for i := range w.Entries {
		index := w.Entries[i].Index
		if !w.Packets[index].Interface.Section.Pcapng || i > 0 && index == w.Entries[i-1].Index {
			continue
		}
		for ; len(blocks) > 0 && blocks[0].Before <= int(index); blocks = blocks[1:] {
			t.takeBlock(w, blocks[0])
		}
		t.takePacket(w, index)
	}
	for _, block := range blocks {
		t.takeBlock(w, block)
	}
	w.Blocks = append(w.Blocks[:0], t.blocks...)
}

func (t *Trim) takeBlock(w *session.Batch, block pcapio.Block) {
	keep := All
	switch {
	case t.policy.Altered && !t.stripper.StripBlock(&block):
		keep = None
	case block.Type == pcapio.SecretsBlock:
		keep = t.policy.Secrets
	case block.Type == pcapio.NamesBlock:
		keep = t.policy.Names
	}
	switch keep {
	case All:
		t.blocks = append(t.blocks, block)
	case Needed:
		t.supplier.advance(numberAt(w, block))
		t.insert(t.supplier.observe(formatOf(block.Section), block)[t.file], block.Section, block.Before)
	case None:
	}
}

func (t *Trim) takePacket(w *session.Batch, index uint32) {
	if t.policy.Altered {
		t.stripper.StripPacket(&w.Packets[index])
	}
	if t.policy.Names != Needed && t.policy.Secrets != Needed {
		return
	}
	t.supplier.advance(w.Number(int(index)))
	section, seen := w.Packets[index].Interface.Section, sightingOf(&t.file, w, index, false)
	var encoded []byte
	if t.policy.Names == Needed {
		encoded = t.supplier.names.supply(encoded, formatOf(section), &seen)
	}
	if t.policy.Secrets == Needed {
		encoded = t.supplier.keys.supply(encoded, formatOf(section), &seen)
	}
	t.insert(encoded, section, int(index))
}

// insert adds blocks that lie end to end, and keeps their memory.
func (t *Trim) insert(encoded []byte, section *pcapio.Section, before int) {
	var order binary.ByteOrder = binary.LittleEndian
	if section.BigEndian {
		order = binary.BigEndian
	}
	for len(encoded) > 0 {
		kind, size := pcapio.BlockType(order.Uint32(encoded)), order.Uint32(encoded[4:])
		t.blocks = append(t.blocks, pcapio.Block{Type: kind, Before: before, Bytes: encoded[:size], Section: section})
		encoded = encoded[size:]
	}
}

// Finish completes the Report of the step's Sharing.
func (t *Trim) Finish() error {
	t.supplier.finish()
	return nil
}
