package pcapio

// BlocksAndSecrets is Blocks for an output that may be asked to have the decryption secrets.
// Those stay, without their comments.
func (b *Bare) BlocksAndSecrets(blocks []Block) []Block {
	kept := blocks[:0]
	for i, block := range blocks {
		if !block.Section.Pcapng || block.Type != SecretsBlock {
			kept = append(kept, b.Blocks(blocks[i:i+1])...)
			continue
		}
		_, data := block.Secrets()
		fixed := block.Bytes[:min(secretsData+len(data), len(block.Bytes)-blockTrailer)]
		block.Bytes = PcapngFormat{block.Section.BigEndian}.appendKeeping(nil, fixed, options{}, nil)
		block.Section = b.section(block.Section)
		kept = append(kept, block)
	}
	return kept
}
