package files

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/metadata"
	"github.com/capsplit/capsplit/split/session"
)

// A solePcapngEncoder writes the sole file, which gets all of the capture's metadata.
type solePcapngEncoder struct {
	*writer
	whole   metadata.Whole
	blocks  []byte
	written bool
}

func (e *solePcapngEncoder) encode(batch *session.Batch) error {
	if e.spooled != nil && len(batch.Entries) > 0 {
		e.registerBucket(batch, batch.Entries[0].Index, false, e.sole, 0)
	}
	e.blocks = e.whole.Append(e.blocks[:0], batch)
	if len(e.blocks) == 0 {
		return nil
	}
	e.written = true
	return e.write(e.sole, 0, e.blocks)
}

func (e *solePcapngEncoder) finish() error {
	if e.written || !e.wantsEmptyFile() {
		return nil
	}
	return e.write(e.sole, 0, pcapio.PcapngFormat{}.AppendSection(nil, &pcapio.Section{}))
}

// A pcapngEncoder writes a file for each bucket, with the metadata that it needs. A
// file's State is begun once this run is known to have started it.
type pcapngEncoder struct {
	*writer
	parts  *metadata.Parts
	blocks []byte
}

const begun = 1

func newPcapngEncoder(w *writer) encoder {
	if w.sole != nil {
		return &solePcapngEncoder{writer: w}
	}
	return &pcapngEncoder{writer: w, parts: metadata.NewParts(w.live, w.options.Sharing)}
}

func (e *pcapngEncoder) encode(batch *session.Batch) (err error) {
	entries := e.entriesOf(batch)
	blocks := batch.Blocks
	for _, entry := range entries {
		if len(blocks) > 0 {
			if blocks, err = e.observe(batch, blocks, int(entry.Index)); err != nil {
				return err
			}
		}
		if err := e.add(batch, entry); err != nil {
			return err
		}
	}
	_, err = e.observe(batch, blocks, len(batch.Packets))
	return err
}

// observe takes the blocks that come before a packet, and returns the rest.
func (e *pcapngEncoder) observe(batch *session.Batch, blocks []pcapio.Block, before int) (_ []pcapio.Block, err error) {
	for ; err == nil && len(blocks) > 0 && blocks[0].Before <= before; blocks = blocks[1:] {
		e.parts.Observe(batch, blocks[0], func(key *session.Key, late []byte) {
			if err == nil {
				err = e.write(key, key.Hash(), late)
			}
		})
	}
	return blocks, err
}

func (e *pcapngEncoder) add(batch *session.Batch, entry *session.Entry) error {
	file, err := e.file(&entry.Key, entry.Hash)
	if err != nil {
		return err
	}
	started := file.State == begun
	if !started {
		if started, err = e.store.Begun(file); err != nil {
			return err
		}
		file.State = begun
	}
	e.blocks = e.parts.Append(e.blocks[:0], batch, entry, !started)
	return e.pool.Write(file, e.blocks)
}

func (e *pcapngEncoder) finish() error {
	e.parts.Finish()
	e.result.OmittedSecrets = e.options.Sharing.Report().Unknown
	return nil
}
