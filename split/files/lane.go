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

// An encoder turns packets into the bytes of one Type of file, and gives them
// to its lane's pool.
type encoder interface {
	// encode is called for every window.
	encode(w *session.Batch) error
	// finish writes what the encoder has held back.
	finish() error
}

func newEncoder(l *lane) encoder {
	switch {
	case l.format.Type == Pcapng && l.sole != nil:
		return &wholePcapng{lane: l}
	case l.format.Type == Pcapng:
		return newPcapngParts(l)
	case l.format.Type == Payload:
		return &payloads{lane: l}
	case l.format.Type == Stream:
		return newStreams(l)
	}
	return newClassic(l)
}

// A lane is the sink for one share of the buckets.
type lane struct {
	format    Format
	appending bool
	live      bool
	options   Options
	// sole, if set, is the bucket whose file receives every packet.
	sole *session.Key
	// path is set if that file was named by the user. It is then written even
	// if nothing is selected, and cannot be continued in a second file.
	path string

	index, count uint64
	store        backend.Store
	// gathered is the store again if it is a gathering's, for which passed counts the packets.
	gathered   *backend.Gathered
	passed     uint64
	pool       *pool.Pool
	borrowed   *pcapio.Mapping // the latest that the pool was offered
	encoder    encoder
	entries    []*session.Entry
	runs       runList
	sawPackets bool
	result     Result
	laneTracker
}

func (l *lane) Write(w *session.Batch) error {
	l.sawPackets = l.sawPackets || len(w.Packets) > 0 || w.Skipped > 0
	err := l.borrow(w)
	if err == nil {
		err = l.encoder.encode(w)
	}
	l.passed += uint64(len(w.Packets))
	return err
}

// borrow lets the pool leave a window's packets where they are, if that is in a
// mapping. It is not worth keeping for a few selected packets, or for one file.
func (l *lane) borrow(w *session.Batch) error {
	mapping := w.Mapping()
	if mapping == nil || mapping == l.borrowed || l.sole != nil || !split.MostlyWritten(w) {
		return nil
	}
	l.borrowed = mapping
	bytes, release := mapping.Hold()
	if release == nil {
		return nil
	}
	return l.pool.Borrow(bytes, release, int(l.count))
}

// entriesOf returns the entries that the lane owns, valid until the next call.
func (l *lane) entriesOf(w *session.Batch) []*session.Entry {
	l.listEntries(w)
	if l.gathered == nil {
		return l.entries
	}
	next := 0
	for i := range w.Entries {
		if e := &w.Entries[i]; next < len(l.entries) && l.entries[next] == e {
			l.arrive(w, e.Index, i > 0 && w.Entries[i-1].Index == e.Index, &e.Key, e.Hash)
			next++
		}
	}
	return l.entries
}

func (l *lane) listEntries(w *session.Batch) {
	l.entries = l.entries[:0]
	if l.sole != nil {
		for i := range w.Entries {
			if i == 0 || w.Entries[i].Index != w.Entries[i-1].Index {
				l.entries = append(l.entries, &w.Entries[i])
			}
		}
		return
	}
	for some := range slices.Chunk(w.Entries, 64) {
		for owned := l.owned(some); owned != 0; owned &= owned - 1 {
			l.entries = append(l.entries, &some[bits.TrailingZeros64(owned)])
		}
	}
}

// owns reports whether the lane writes the bucket that has this hash.
func (l *lane) owns(hash uint32) bool { return uint64(hash)*l.count>>32 == l.index }

// owned returns a bit for each of up to 64 entries that is the lane's. A branch
// for each would be mispredicted half the time.
func (l *lane) owned(entries []session.Entry) (mask uint64) {
	index, count := l.index, l.count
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

func (l *lane) Flush() error { return l.pool.Flush() }

// EndWaits implements split.WaitingSink.
func (l *lane) EndWaits() (uint64, error) {
	if s, ok := l.encoder.(*streams); ok {
		return s.endWaits()
	}
	return 0, nil
}

func (l *lane) Finish() error {
	if err := l.encoder.finish(); err != nil {
		return err
	}
	if err := l.pool.Flush(); err != nil {
		return err
	}
	return l.store.Close()
}

// file returns the first file of a bucket, with room for one write.
func (l *lane) file(key *session.Key, hash uint32) (*pool.File, error) {
	if l.sole != nil {
		key, hash = l.sole, 0
	}
	return l.pool.Bucket(key, hash)
}

// write adds to a bucket's only file.
func (l *lane) write(key *session.Key, hash uint32, data []byte) error {
	file, err := l.file(key, hash)
	if err != nil {
		return err
	}
	return l.pool.Write(file, data)
}

// wantsEmptyFile reports whether the sole file is written even with no packet in
// it: if the user named it, or to reproduce a capture that has none.
func (l *lane) wantsEmptyFile() bool {
	return l.path != "" || l.sole != nil && !l.sawPackets && !l.format.Compat
}

func (l *lane) storeOptions() backend.Options {
	return backend.Options{Compression: backend.Compression(l.format.Compression), Append: l.appending}
}
