package store

import (
	"bytes"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// A joiner drops the header and the interfaces that each archive repeats, so that the
// archives read as the capture that was cut into them. An archive that declares others
// begins a new section.
type joiner struct {
	// declared is the header and the interfaces of the section that was handed out last.
	declared []pcapio.Block
	// interfaces has that section's, by index.
	interfaces []*pcapio.Interface
	// continued is the section of the open archive that continues it, or nil.
	continued *pcapio.Section
}

// join changes a batch in place. First says that it has an archive's first blocks.
func (j *joiner) join(batch *pcapio.Batch, first bool) {
	if first {
		j.continued = nil
		if j.repeats(batch.Blocks) {
			j.continued = batch.Blocks[0].Section
			batch.Blocks = slices.Delete(batch.Blocks, 0, len(j.declared))
		}
	}
	done := 0
	for i := range batch.Blocks {
		block := &batch.Blocks[i]
		j.adopt(batch.Packets[done:block.Before])
		j.follow(block)
		done = block.Before
	}
	j.adopt(batch.Packets[done:])
}

// repeats reports whether an archive's first blocks are the declarations that were handed out last.
func (j *joiner) repeats(blocks []pcapio.Block) bool {
	return len(j.declared) > 0 && len(blocks) >= len(j.declared) &&
		slices.EqualFunc(j.declared, blocks[:len(j.declared)], func(a, b pcapio.Block) bool { return b.Before == 0 && bytes.Equal(a.Bytes, b.Bytes) })
}

// follow moves a block into the section that its archive continues, and remembers what it declares.
func (j *joiner) follow(block *pcapio.Block) {
	switch {
	case block.Type == pcapio.SectionBlock:
		j.declared, j.interfaces, j.continued = nil, nil, nil
	case j.continued == nil:
	case block.Type == pcapio.InterfaceBlock:
		twin := *block.Interface
		twin.Section = j.declared[0].Section
		block.Section, block.Interface = twin.Section, &twin
	default:
		block.Section = j.declared[0].Section
		if block.Interface != nil {
			block.Interface = j.interfaces[block.Interface.Index]
		}
	}
	if !declares(block) {
		return
	}
	j.declared = append(j.declared, leadingCopy(*block))
	if block.Interface != nil {
		j.interfaces = append(j.interfaces, block.Interface)
	}
}

// adopt gives packets the interfaces that were handed out, since sinks know those by their pointers.
func (j *joiner) adopt(packets []pcapio.Packet) {
	if j.continued == nil {
		return
	}
	for i := range packets {
		packets[i].Interface = j.interfaces[packets[i].Interface.Index]
	}
}
