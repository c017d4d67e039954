package session

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// ShardHash returns a hash that is the same on every machine and in every
// release, so it must never change. It is XXH64, with seed 0, of the two addresses in 16 bytes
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

// A JobShard is one of Count equal shares of a job's buckets, as --shard selects. The zero
// value is all of them. It has nothing to do with the shards of a Tracker.
type JobShard struct {
	Index, Count uint64
}

// Owns reports whether the bucket is in this share.
func (s JobShard) Owns(key *Key) bool {
	return s.Count == 0 || key.ShardHash()%s.Count == s.Index
}

// Apply drops the entries of other shares.
func (s JobShard) Apply(b *Batch) {
	kept := b.Entries[:0]
	for i := range b.Entries {
		if s.Owns(&b.Entries[i].Key) {
			kept = append(kept, b.Entries[i])
		}
	}
	b.Entries = kept
	s.dropUnclassified(b)
}

// dropUnclassified leaves the packets without a bucket to share 0, so that the shares'
// counts of them add up to that of one run.
func (s JobShard) dropUnclassified(b *Batch) {
	if s.Index != 0 {
		b.Unclassified = [Reasons]uint64{}
	}
}
