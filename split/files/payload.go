package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// payloads joins TCP and UDP payloads in capture order. A bucket without any
// still gets its empty file.
type payloads struct {
	*lane
	// sizes has, for each shard of the tracker, the bytes written of each bucket, if there is a limit.
	sizes []*session.Column[uint64]
}

func (p *payloads) encode(w *session.Batch) error {
	entries := p.entriesOf(w)
	var marks []session.Mark
	if p.format.MostBytes > 0 {
		marks = p.marksOf(w, entries)
	}
	for i, entry := range entries {
		var payload []byte
		if l := &w.Layers[entry.Index]; l.Flow.IsSession() {
			payload = w.Packets[entry.Index].Frame()[l.Payload:l.End]
		}
		if marks != nil {
			payload = p.limit(marks[i].Ref(), payload)
			if len(payload) == 0 && !marks[i].Began {
				continue
			}
		}
		if err := p.write(&entry.Key, entry.Hash, payload); err != nil {
			return err
		}
	}
	return nil
}

// limit returns as much of data as the bucket still takes, and counts it.
func (p *payloads) limit(ref session.Ref, data []byte) []byte {
	if p.format.MostBytes == 0 {
		return data
	}
	for int(ref.Shard) >= len(p.sizes) {
		p.sizes = append(p.sizes, new(session.Column[uint64]))
	}
	size := p.sizes[ref.Shard].At(ref.Row)
	data = data[:min(uint64(len(data)), p.format.MostBytes-*size)]
	*size += uint64(len(data))
	return data
}

func (p *payloads) finish() error {
	if p.path == "" {
		return nil
	}
	return p.write(p.sole, 0, nil)
}
