package files

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/table"
)

// payloads joins TCP and UDP payloads in capture order. A bucket without any
// still gets its empty file.
type payloads struct {
	*lane
	sizes table.Table[bucket.Key, uint64]
}

func (p *payloads) encode(w *bucket.Window, entries []*bucket.Entry) error {
	for _, entry := range entries {
		var payload []byte
		if l := &w.Layers[entry.Index]; l.Flow.IsSession() {
			payload = w.Packets[entry.Index].Frame()[l.Payload:l.End]
		}
		if err := p.add(&entry.Key, entry.Hash, payload); err != nil {
			return err
		}
	}
	return nil
}

// add writes as much of data as the bucket's limit allows.
func (p *payloads) add(key *bucket.Key, hash uint32, data []byte) error {
	if limit := p.format.MostBytes; limit > 0 {
		id, added := p.sizes.Insert(key, hash)
		size := p.sizes.Value(id)
		data = data[:min(uint64(len(data)), limit-*size)]
		*size += uint64(len(data))
		if len(data) == 0 && !added {
			return nil
		}
	}
	return p.write(key, hash, data)
}

func (p *payloads) finish() error {
	if p.path == "" {
		return nil
	}
	return p.write(p.sole, 0, nil)
}
