package pcapio

// A Builder fills a batch with copies, in memory that the batch owns.
type Builder struct {
	batch *Batch
	bytes []byte
}

// Begin empties a batch and turns to it. The batch must be released even if
// nothing is added.
func (b *Builder) Begin(batch *Batch) {
	buffer := newReadBuffer(defaultBatchBytes)
	batch.reset()
	b.batch, b.bytes, batch.OnRelease = batch, buffer.bytes[:0], buffer.release
}

// Empty reports whether the batch has neither a packet nor a block.
func (b *Builder) Empty() bool { return len(b.bytes) == 0 }

// Full reports whether the batch is large enough. It would still take more.
func (b *Builder) Full() bool {
	return len(b.bytes) >= defaultBatchBytes || len(b.batch.Packets) >= maxBatchPackets
}

// SetInput says which input the packet that was added last came from.
func (b *Builder) SetInput(input int) { b.batch.SetInput(len(b.batch.Packets)-1, input) }

// endPacket takes b.bytes with a record appended. If that has moved them, the
// earlier packets keep their bytes where they were.
func (b *Builder) endPacket(grown []byte, from *Interface) {
	b.batch.Packets = append(b.batch.Packets, Packet{grown[len(b.bytes):], from})
	b.bytes = grown
}

// endBlock is endPacket for a block.
func (b *Builder) endBlock(grown []byte, kind BlockType, section *Section, about *Interface) {
	b.batch.Blocks = append(b.batch.Blocks, Block{kind, len(b.batch.Packets), grown[len(b.bytes):], section, about})
	b.bytes = grown
}
