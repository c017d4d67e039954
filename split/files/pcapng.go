package files

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/metadata"
	"github.com/capsplit/capsplit/split/session"
)

// wholePcapng writes the sole file, which gets all of the capture's metadata.
type wholePcapng struct {
	*lane
	whole   metadata.Whole
	blocks  []byte
	written bool
}

func (p *wholePcapng) encode(w *session.Batch) error {
	if p.gathered != nil && len(w.Entries) > 0 {
		p.arrive(w, w.Entries[0].Index, false, p.sole, 0)
	}
	p.blocks = p.whole.Append(p.blocks[:0], w)
	if len(p.blocks) == 0 {
		return nil
	}
	p.written = true
	return p.write(p.sole, 0, p.blocks)
}

func (p *wholePcapng) finish() error {
	if p.written || !p.wantsEmptyFile() {
		return nil
	}
	return p.write(p.sole, 0, pcapio.PcapngFormat{}.AppendSection(nil, &pcapio.Section{}))
}

// pcapngParts writes a file for each bucket, with the metadata that it needs. A
// file's State is begun once this run is known to have started it.
type pcapngParts struct {
	*lane
	parts  *metadata.Parts
	blocks []byte
}

const begun = 1

func newPcapngParts(l *lane) *pcapngParts {
	return &pcapngParts{lane: l, parts: metadata.NewParts(l.live, l.options.Sharing)}
}

func (p *pcapngParts) encode(w *session.Batch) (err error) {
	entries := p.entriesOf(w)
	blocks := w.Blocks
	for _, entry := range entries {
		if len(blocks) > 0 {
			if blocks, err = p.observe(w, blocks, int(entry.Index)); err != nil {
				return err
			}
		}
		if err := p.add(w, entry); err != nil {
			return err
		}
	}
	_, err = p.observe(w, blocks, len(w.Packets))
	return err
}

// observe takes the blocks that come before a packet, and returns the rest.
func (p *pcapngParts) observe(w *session.Batch, blocks []pcapio.Block, before int) (_ []pcapio.Block, err error) {
	for ; err == nil && len(blocks) > 0 && blocks[0].Before <= before; blocks = blocks[1:] {
		p.parts.Observe(w, blocks[0], func(key *session.Key, late []byte) {
			if err == nil {
				err = p.write(key, key.Hash(), late)
			}
		})
	}
	return blocks, err
}

func (p *pcapngParts) add(w *session.Batch, entry *session.Entry) error {
	file, err := p.file(&entry.Key, entry.Hash)
	if err != nil {
		return err
	}
	started := file.State == begun
	if !started {
		if started, err = p.store.Begun(file); err != nil {
			return err
		}
		file.State = begun
	}
	p.blocks = p.parts.Append(p.blocks[:0], w, entry, !started)
	return p.pool.Write(file, p.blocks)
}

func (p *pcapngParts) finish() error {
	p.parts.Finish()
	p.result.OmittedSecrets = p.options.Sharing.Report().Unknown
	return nil
}
