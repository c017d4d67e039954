package files

import (
	"math/bits"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

// A writer is the sink for the buckets of one range of hashes.
type writer struct {
	format    Format
	appending bool
	live      bool
	options   Options
	// sole, if set, is the bucket whose file receives every packet.
	sole *session.Key
	// path is set if that file was named by the user. It is then written even if nothing is
	// selected, and cannot be continued in a second file.
	path string

	// The hashes are divided into count equal ranges, of which this writer has one.
	index, count uint64
	encoder      encoder
	pool         *pool.Pool
	store        backend.Store
	// spooled is the store again, if it belongs to a SpooledSet.
	spooled *backend.Spooled

	// passed counts the packets of earlier batches, those of other writers too.
	passed      uint64
	sawPackets  bool
	lastMapping *pcapio.Mapping // the latest that the pool was offered
	result      Result

	// entries and bursts are scratch space for the current batch.
	entries []*session.Entry
	bursts  burstList
	writerTracker
}

func (w *writer) Write(batch *session.Batch) error {
	w.sawPackets = w.sawPackets || len(batch.Packets) > 0 || batch.Skipped > 0
	err := w.offerMapping(batch)
	if err == nil {
		err = w.encoder.encode(batch)
	}
	w.passed += uint64(len(batch.Packets))
	return err
}

// offerMapping lets the pool refer to a batch's packets and not copy them, if they lie in a
// mapping. Holding that does not pay for a few selected packets, or for a single file.
func (w *writer) offerMapping(batch *session.Batch) error {
	mapping := batch.Mapping()
	if mapping == nil || mapping == w.lastMapping || w.sole != nil || !split.MostlyWritten(batch) {
		return nil
	}
	w.lastMapping = mapping
	bytes, release := mapping.Hold()
	if release == nil {
		return nil
	}
	return w.pool.AddMapping(bytes, release, int(w.count))
}

// entriesOf returns the entries that the writer owns, valid until the next call. It also
// registers their buckets with a spooled store.
func (w *writer) entriesOf(batch *session.Batch) []*session.Entry {
	w.listEntries(batch)
	if w.spooled == nil {
		return w.entries
	}
	next := 0
	for i := range batch.Entries {
		if e := &batch.Entries[i]; next < len(w.entries) && w.entries[next] == e {
			w.registerBucket(batch, e.Index, i > 0 && batch.Entries[i-1].Index == e.Index, &e.Key, e.Hash)
			next++
		}
	}
	return w.entries
}

func (w *writer) listEntries(batch *session.Batch) {
	w.entries = w.entries[:0]
	if w.sole != nil {
		for i := range batch.Entries {
			if i == 0 || batch.Entries[i].Index != batch.Entries[i-1].Index {
				w.entries = append(w.entries, &batch.Entries[i])
			}
		}
		return
	}
	for some := range slices.Chunk(batch.Entries, 64) {
		for owned := w.owned(some); owned != 0; owned &= owned - 1 {
			w.entries = append(w.entries, &some[bits.TrailingZeros64(owned)])
		}
	}
}

// owns reports whether the writer writes the bucket that has this hash.
func (w *writer) owns(hash uint32) bool { return uint64(hash)*w.count>>32 == w.index }

// owned returns a bit for each of up to 64 entries that is the writer's. A branch
// for each would be mispredicted half the time.
func (w *writer) owned(entries []session.Entry) (mask uint64) {
	index, count := w.index, w.count
	for i := range entries {
		var bit uint64
		// This goes by the hash's high bits, because the table uses the low ones.
		if uint64(entries[i].Hash)*count>>32 == index {
			bit = 1
		}
		mask |= bit << (i % 64)
	}
	return mask
}

func (w *writer) Flush() error { return w.pool.Flush() }

// EndWaits implements split.WaitingSink.
func (w *writer) EndWaits() (uint64, error) {
	if waiting, ok := w.encoder.(waitingEncoder); ok {
		return waiting.endWaits()
	}
	return 0, nil
}

// Digester implements split.DigestingSink.
func (w *writer) Digester() split.Digester {
	if encoder, ok := w.encoder.(burstEncoder); ok {
		return encoder.burstSplitter()
	}
	return nil
}

func (w *writer) Finish() error {
	if err := w.encoder.finish(); err != nil {
		return err
	}
	if err := w.pool.Flush(); err != nil {
		return err
	}
	return w.store.Close()
}

// file returns the first file of a bucket, with room for one write.
func (w *writer) file(key *session.Key, hash uint32) (*pool.File, error) {
	if w.sole != nil {
		key, hash = w.sole, 0
	}
	return w.pool.Bucket(key, hash)
}

// write adds to a bucket's only file.
func (w *writer) write(key *session.Key, hash uint32, data []byte) error {
	file, err := w.file(key, hash)
	if err != nil {
		return err
	}
	return w.pool.Write(file, data)
}

// wantsEmptyFile reports whether the sole file is written even with no packet in
// it: if the user named it, or to reproduce a capture that has none.
func (w *writer) wantsEmptyFile() bool {
	return w.path != "" || w.sole != nil && !w.sawPackets && !w.format.Compat
}

func (w *writer) storeOptions() backend.Options {
	return backend.Options{Compression: w.format.Compression, Append: w.appending, Captures: fileTypes[w.format.Type].isCapture}
}
