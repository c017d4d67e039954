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
	policy      Policy
	distributor *distributor
	stripper    pcapio.NoCopyStripper
	blocks      []pcapio.Block
	// file is the zero key, which stands for the one output.
	file session.Key
}

// NewTrim returns the step for one capture. Of a stream, it keeps only the latest
// metadata. Where secrets are Needed, shared reports those that could not be placed.
func NewTrim(policy Policy, stream bool, shared *Shared) *Trim {
	return &Trim{policy: policy, distributor: newDistributor(policy, retentionOf(stream), shared)}
}

// NewRecordingTrim is NewTrim for a recording, which may take in any number of
// files. Its key log is therefore bounded even if the input is not a stream.
func NewRecordingTrim(policy Policy, stream bool) *Trim {
	retention := retentionOf(stream)
	retention.keysAfterPackets = recordedKeyGenerationBytes
	return &Trim{policy: policy, distributor: newDistributor(policy, retention, &Shared{Secrets: policy.Secrets})}
}

// Apply rewrites the batch's blocks.
func (t *Trim) Apply(batch *session.Batch) {
	t.blocks = t.blocks[:0]
	blocks := batch.Blocks
	for i := range batch.Entries {
		index := batch.Entries[i].Index
		isRepeat := i > 0 && index == batch.Entries[i-1].Index // a packet has an entry for each of its buckets
		if isRepeat || !batch.Packets[index].Interface.Section.Pcapng {
			continue
		}
		for ; len(blocks) > 0 && blocks[0].Before <= int(index); blocks = blocks[1:] {
			t.takeBlock(batch, blocks[0])
		}
		t.takePacket(batch, index)
	}
	for _, block := range blocks {
		t.takeBlock(batch, block)
	}
	batch.Blocks = append(batch.Blocks[:0], t.blocks...)
}

func (t *Trim) takeBlock(batch *session.Batch, block pcapio.Block) {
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
		t.distributor.advance(numberAfter(batch, block))
		late := t.distributor.observe(formatOf(block.Section), block)
		t.insert(late[t.file], block.Section, block.Before)
	case None:
	}
}

func (t *Trim) takePacket(batch *session.Batch, index uint32) {
	if t.policy.Altered {
		t.stripper.StripPacket(&batch.Packets[index])
	}
	if t.policy.Names != Needed && t.policy.Secrets != Needed {
		return
	}
	t.distributor.advance(batch.Number(int(index)))
	section := batch.Packets[index].Interface.Section
	written := packetOf(&t.file, batch, index, false)
	var encoded []byte
	if t.policy.Names == Needed {
		encoded = t.distributor.names.supply(encoded, formatOf(section), &written)
	}
	if t.policy.Secrets == Needed {
		encoded = t.distributor.secrets.supply(encoded, formatOf(section), &written)
	}
	t.insert(encoded, section, int(index))
}

// insert adds encoded blocks ahead of a packet. The blocks point into encoded.
func (t *Trim) insert(encoded []byte, section *pcapio.Section, before int) {
	var order binary.ByteOrder = binary.LittleEndian
	if section.BigEndian {
		order = binary.BigEndian
	}
	for len(encoded) > 0 {
		kind := pcapio.BlockType(order.Uint32(encoded))
		size := order.Uint32(encoded[4:])
		t.blocks = append(t.blocks, pcapio.Block{Type: kind, Before: before, Bytes: encoded[:size], Section: section})
		encoded = encoded[size:]
	}
}

// Finish adds the step's last counts to the shared Report.
func (t *Trim) Finish() error {
	t.distributor.finish()
	return nil
}
