package session

import (
	"slices"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
)

type rowFlags uint8

const (
	// begun says that the row has kept a packet.
	begun rowFlags = 1 << iota
	// reversedIsClient says that the client's packets go from the higher end to the lower.
	reversedIsClient
	// wanted says that Rewind has accepted the row.
	wanted
)

// A shard tracks the keys of one range of hashes.
type shard struct {
	options *Options
	keys    keyTable
	flags   Column[rowFlags]
	// These columns are filled only for the options that need them.
	parts        Column[part]
	starts       Column[pcapio.Time]
	connections  Column[Connection]
	sizes        Column[Size]
	meteredFlows Column[meteredFlow]
	openings     Column[Opening]
	// expiry is nil unless the tracker forgets.
	expiry *expiry

	measuring, rewound bool
	_                  [64]byte // keeps the next shard off this one's cache lines
}

// A result is a shard's answer to a lookup.
type result struct {
	// conversation is the row of the lookup's key, and row that of the packet's bucket.
	// They differ only if sessions have parts.
	conversation, row       Row
	generation              uint32
	kept, began, fromServer bool
	// keepsRoles says that the packet begins a part which keeps the roles of the one before.
	keepsRoles bool
}

// ApplyShard tracks one shard's share of a batch that has been partitioned. A shard
// must get the batches in order.
func (t *Tracker) ApplyShard(number int, b *Batch) error {
	t.shards[number].track(b, &t.workOn(b).shards[number])
	return nil
}

func (s *shard) track(b *Batch, work *shardWork) {
	lookups, times := work.lookups, work.times
	work.results = slices.Grow(work.results[:0], len(lookups))[:len(lookups)]
	hasParts, hasLimits := s.options.HasParts(), s.hasLimits()
	for i := range lookups {
		if i%prefetchRows == 0 {
			s.keys.prefetch(lookups[i:min(i+prefetchRows, len(lookups))])
		}
		l, out := &lookups[i], &work.results[i]
		// Most keys are short and in the first slot that is tried, and are found here without a call.
		var id container.ID
		occupied := false
		if s.keys.index.Len() > 0 && !l.key.IsLong() {
			id, occupied = s.keys.index.Home(l.hash)
		}
		row := Row(id)
		if !occupied || *s.keys.short.Known(row) != l.key {
			row = s.insert(work, l)
		}
		*out = result{conversation: row, row: row}
		if l.entry == noEntry {
			continue
		}
		if hasParts {
			s.findPart(b, l, &arrival{time: times[0]}, out)
			times = times[1:]
		}
		s.flags.Cover(s.keys.rowLimit())
		flags := s.flags.Known(out.row)
		if hasLimits && !s.admits(b, l, out.row, *flags) {
			continue
		}
		out.kept = true
		out.began = *flags&begun == 0
		if out.keepsRoles {
			*flags |= begun | s.parts.At(out.conversation).role
		} else if out.began {
			*flags |= begun | roleFlag(&b.Layers[l.packet], l.reversed)
		}
		out.fromServer = l.reversed != (*flags&reversedIsClient != 0)
	}
	work.rowLimit = s.keys.rowLimit()
}

// insert returns the row of a lookup's key.
func (s *shard) insert(work *shardWork, l *lookup) Row {
	var long *Key
	if l.key.IsLong() {
		long = &work.longKeys[l.key.Position()]
	}
	return s.keys.insert(l.key, long, l.hash)
}
