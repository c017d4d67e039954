package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// A streamEncoder writes TCP data as it was sent. A bucket may be one direction or both.
type streamEncoder struct {
	payloadEncoder
	assembler *session.Assembler
}

func newStreamEncoder(w *writer) encoder {
	e := &streamEncoder{payloadEncoder: payloadEncoder{writer: w}}
	e.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: w.format.Tunnel, InTurn: true}, func(stream session.Stream, data []byte, _ bool) error {
		data = e.limit(stream.Ref, data)
		if len(data) == 0 {
			return nil
		}
		key := e.tracker.Key(stream.Ref)
		return e.write(&key, key.Hash(), data)
	})
	return e
}

func (e *streamEncoder) encode(batch *session.Batch) error {
	entries := e.entriesOf(batch)
	marks := e.marksOf(batch, entries)
	for i, entry := range entries {
		// Data makes a file by itself. This gives one to a bucket that has none.
		if marks[i].Began {
			if err := e.write(&entry.Key, entry.Hash, nil); err != nil {
				return err
			}
		}
	}
	return e.assembler.Write(batch, marks)
}

func (e *streamEncoder) endWaits() (uint64, error) { return e.assembler.SettleStarts() }

func (e *streamEncoder) finish() error {
	if err := e.assembler.Finish(); err != nil {
		return err
	}
	gaps := e.assembler.Gaps()
	e.result.Gaps, e.result.GapBytes = gaps.Count, gaps.Bytes
	return e.payloadEncoder.finish()
}
