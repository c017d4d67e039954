package session

import (
	"iter"
	"runtime"

	"github.com/capsplit/capsplit/pcapio"
)

// Options say what a Tracker does besides numbering. Each costs memory for
// every session, so the zero Options do the least.
type Options struct {
	// Threads is the number of shards; 0 means one for each core.
	Threads int

	// Keyless marks every packet with its session, straight from its Layers. The batches
	// need no entries, and any that they have are left alone. It combines only with Threads.
	Keyless bool
	// IDs numbers the sessions of all packets, also of those without an entry, as
	// list does. The entries must be keyed by session, and all packets dissected.
	IDs bool
	// Sessions is an earlier tracker of the run. This one's marks copy their ID from its marks.
	Sessions *Tracker
	// Roles makes them copy FromServer too, for buckets that are not one session.
	Roles bool

	Cuts

	// Shard drops the entries that belong to the other shards of a job.
	Shard JobShard
	// First keeps a packet while its bucket is below both limits. A limit of 0 is none.
	// Its bytes are those captured, counting at most SnapLength for a packet.
	First      Size
	SnapLength uint64
}

// A Ref locates a session: Shard picks one of the analysers, and Row the value in its columns.
type Ref struct {
	Row   Row
	Shard uint8
}

// A Mark is what the tracker knows of one entry.
type Mark struct {
	pcapio.Stamp
	// Entry is an index in the batch's Entries, and Packet one in its Packets and Layers.
	Entry, Packet uint32
	// Number counts from 0, in order of first kept packet. Each part of a session has its own.
	Number uint32
	// ID is the session's number in the whole capture, which its parts share. It needs
	// Options.IDs or Options.Sessions.
	ID    uint32
	Row   Row
	Shard uint8
	// Began is set for the first packet that is kept of a session or part.
	Began bool
	// FromServer is the direction. That first packet settles who the client is.
	FromServer bool
}

// Ref returns where the mark's session is.
func (m *Mark) Ref() Ref { return Ref{m.Row, m.Shard} }

// Side is 0 for a packet from the client and 1 for one from the server.
func (m *Mark) Side() int { return sideOf(m.FromServer) }

func sideOf(fromServer bool) (side int) {
	if fromServer {
		side = 1
	}
	return side
}

// A Tracker is the table of sessions. It serves one run, or several over the same
// packets with Rewind between them. Len, At, All, Find, Flow and ID are for after a run.
type Tracker struct {
	options Options
	shards  []shard
	// forgets is set by ForgetIdle.
	forgets bool
	// numbering belongs to Gather.
	numbering numbering
	// followed is the copy of a batch that Follow returns.
	followed Batch
}

// maxShards is about where partitioning a batch costs as much as tracking it.
const maxShards = 32

// New returns a tracker that has seen nothing.
func New(o Options) *Tracker {
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	t := &Tracker{options: o, shards: make([]shard, min(o.Threads, maxShards))}
	for i := range t.shards {
		t.shards[i].options = &t.options
	}
	t.numbering.shards = make([]shardNumbers, len(t.shards))
	return t
}

// Shards returns the number of shards.
func (t *Tracker) Shards() int { return len(t.shards) }

// NeedsEveryPacket reports whether packets that are not selected must be dissected too.
func (t *Tracker) NeedsEveryPacket() bool { return t.options.IDs }

// Apply tracks the next batch on the caller's goroutine.
func (t *Tracker) Apply(b *Batch) {
	t.Partition(b)
	for i := range t.shards {
		_ = t.ApplyShard(i, b) // a tracker never fails
	}
	t.Gather(b)
}

// Marks returns a mark for each entry that the batch had when it left the
// tracker. They are valid as long as the batch is.
func (t *Tracker) Marks(b *Batch) []Mark { return t.workOn(b).marks }

// Follow returns a batch that has this tracker's Marks. If the tracker is a step of the
// run, that is b itself. Otherwise it tracks a copy of b, which is valid until the next
// call. So a sink can use the run's tracker or one of its own in the same way.
func (t *Tracker) Follow(b *Batch) *Batch {
	if HasAttached(b, t) {
		return b
	}
	copied := &t.followed
	copied.Batch, copied.Layers, copied.Selected = b.Batch, b.Layers, b.Selected
	copied.Entries = append(copied.Entries[:0], b.Entries...)
	t.Apply(copied)
	return copied
}

// Key returns the key of any row that a mark has named. It may be called while the tracker runs.
func (t *Tracker) Key(ref Ref) Key { return t.shards[ref.Shard].keys.key(ref.Row) }

// Len returns how many rows have kept a packet.
func (t *Tracker) Len() int { return int(t.numbering.next) }

// At returns the row with this Number.
func (t *Tracker) At(number uint32) Ref { return t.numbering.refOf(number) }

// All yields the rows that have kept a packet, in order of Number.
func (t *Tracker) All() iter.Seq2[uint32, Ref] {
	return func(yield func(uint32, Ref) bool) {
		for number := range t.numbering.next {
			if !yield(number, t.At(number)) {
				return
			}
		}
	}
}

// Find returns the row with a key, if it has kept a packet.
func (t *Tracker) Find(key *Key) (ref Ref, found bool) {
	conversation := *key
	if t.keysByConversation() {
		conversation, _ = key.conversation()
	}
	ref.Shard = t.shardOf(conversation.Hash())
	s := &t.shards[ref.Shard]
	ref.Row, found = s.keys.findKey(key)
	return ref, found && *s.flags.At(ref.Row)&begun != 0
}

// ID returns the ID of a row's first kept packet. It needs Options.IDs or Options.Sessions.
func (t *Tracker) ID(ref Ref) uint32 {
	return *t.numbering.shards[ref.Shard].idsPlusOne.At(ref.Row) - 1
}
