package step

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/table"
)

// First keeps the start of each bucket, in whole packets. A packet is kept
// while its bucket is below both limits; a limit of 0 is none.
type First struct {
	Packets uint64
	// Bytes counts captured bytes of frames.
	Bytes uint64

	kept table.Table[bucket.Key, size]
}

// Apply drops the entries of buckets that are full.
func (f *First) Apply(window *bucket.Window) {
	keepEntries(window, func(entry *bucket.Entry) bool {
		id, _ := f.kept.Insert(&entry.Key, entry.Hash)
		kept := f.kept.Value(id)
		if f.Packets > 0 && kept.packets >= f.Packets || f.Bytes > 0 && kept.bytes >= f.Bytes {
			return false
		}
		kept.packets++
		if f.Bytes > 0 {
			kept.bytes += uint64(len(window.Packets[entry.Index].Frame()))
		}
		return true
	})
}
