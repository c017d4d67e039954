package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// A payloadEncoder joins TCP and UDP payloads in capture order. A bucket without any
// still gets its empty file.
type payloadEncoder struct {
	*writer
	// sizes has, for each shard of the tracker, the bytes written of each bucket, if there is a limit.
	sizes []*session.Column[uint64]
}

func newPayloadEncoder(w *writer) encoder { return &payloadEncoder{writer: w} }

func (e *payloadEncoder) encode(batch *session.Batch) error {
	entries := e.entriesOf(batch)
	var marks []session.Mark
	if e.format.MostBytes > 0 {
		marks = e.marksOf(batch, entries)
	}
	for i, entry := range entries {
		var payload []byte
		if layers := &batch.Layers[entry.Index]; layers.Flow.IsSession() {
			payload = batch.Packets[entry.Index].Frame()[layers.Payload:layers.End]
		}
		if marks != nil {
			payload = e.limit(marks[i].Ref(), payload)
			if len(payload) == 0 && !marks[i].Began {
				continue
			}
		}
		if err := e.write(&entry.Key, entry.Hash, payload); err != nil {
			return err
		}
	}
	return nil
}

// limit returns as much of data as the bucket still takes, and counts it.
func (e *payloadEncoder) limit(ref session.Ref, data []byte) []byte {
	if e.format.MostBytes == 0 {
		return data
	}
	for int(ref.Shard) >= len(e.sizes) {
		e.sizes = append(e.sizes, new(session.Column[uint64]))
	}
	size := e.sizes[ref.Shard].At(ref.Row)
	data = data[:min(uint64(len(data)), e.format.MostBytes-*size)]
	*size += uint64(len(data))
	return data
}

func (e *payloadEncoder) finish() error {
	if e.path == "" {
		return nil
	}
	return e.write(e.sole, 0, nil)
}
