package session

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// ShardHash returns a hash that is the same on every machine and in every
// release. Frozen: it is XXH64, with seed 0, of the two addresses in 16 bytes
// each, the two ports in network order, the IP version and the protocol. The
// rest of the key is left out, so that a conversation stays in one shard.
func (k *Key) ShardHash() uint64 {
	var plain [38]byte
	copy(plain[0:], k.Flow.Src[:])
	copy(plain[16:], k.Flow.Dst[:])
	binary.BigEndian.PutUint16(plain[32:], k.Flow.SrcPort)
	binary.BigEndian.PutUint16(plain[34:], k.Flow.DstPort)
	plain[36], plain[37] = k.Flow.Version, k.Flow.Protocol
	return xxhash.Sum64(plain[:])
}

// A Shard is one of Count equal shares of the buckets. The zero Shard is all of them.
type Shard struct {
	Index, Count uint64
}

// Owns reports whether the bucket is in this share.
func (s Shard) Owns(key *Key) bool {
	return s.Count == 0 || key.ShardHash()%s.Count == s.Index
}

// Apply drops the entries of other shares. A packet without a bucket belongs to
// share 0, so that the shares' counts of them add up to those of one run.
func (s Shard) Apply(w *Batch) {
	kept := w.Entries[:0]
	for i := range w.Entries {
		if s.Owns(&w.Entries[i].Key) {
			kept = append(kept, w.Entries[i])
		}
	}
	w.Entries = kept
	if s.Index != 0 {
		w.Unclassified = [Reasons]uint64{}
	}
}
