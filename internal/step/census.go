package step

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/table"
)

// A Census drops small buckets, in two runs over the same packets with the same
// keys. In the first it is a sink, which measures every bucket. In the second it
// is a step, which keeps the buckets that reach both minimums.
type Census struct {
	MinPackets uint64
	// MinBytes counts lengths on the wire.
	MinBytes uint64

	sizes table.Table[bucket.Key, size]
}

// Write counts the window's entries.
func (c *Census) Write(window *bucket.Window) error {
	for i := range window.Entries {
		entry := &window.Entries[i]
		id, _ := c.sizes.Insert(&entry.Key, entry.Hash)
		size := c.sizes.Value(id)
		size.packets++
		if size.bytes < c.MinBytes {
			size.bytes += uint64(window.Packets[entry.Index].WireLength())
		}
	}
	return nil
}

// Flush does nothing: a census has no output.
func (c *Census) Flush() error { return nil }

// Finish does nothing: a census has no output.
func (c *Census) Finish() error { return nil }

// Buckets returns the number of buckets that the first run saw, of any size.
func (c *Census) Buckets() int { return c.sizes.Len() }

// Apply drops the entries of small buckets, and of any that the first run did
// not see.
func (c *Census) Apply(window *bucket.Window) {
	keepEntries(window, func(entry *bucket.Entry) bool {
		id, found := c.sizes.Find(&entry.Key, entry.Hash)
		if !found {
			return false
		}
		size := c.sizes.Value(id)
		return size.packets >= c.MinPackets && size.bytes >= c.MinBytes
	})
}
