// Package session is the one table that knows sessions: their numbers, who the
// client is, where they end, and how much of each has been kept.
//
// A Tracker is a step of the pipeline, and tracks whatever the window's entries
// are keyed by: sessions under group.Sessions, and else the buckets of a group.
// It is split into shards by hash, and each shard takes the windows in order:
//
//	Deal ─▶ shard 0 ─┬─▶ Gather ─▶ a Mark for each entry ─▶ Analysis, sinks
//	     └▶ shard 1 ─┘   (numbers)
//
// All other state of a session hangs on the tracker, in a Column indexed by the
// session's Row. An Analyser keeps such state for one shard. No result depends
// on the number of shards.
package session

import (
	"iter"
	"runtime"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

// Options say what a Tracker does besides numbering. Each costs memory for
// every session, so the zero Options do the least.
type Options struct {
	// Threads is the number of shards; 0 means one for each core.
	Threads int

	// Keyless gives every packet a mark for its session, as if it had an entry of
	// group.Sessions in the same place. The windows need no entries, and keep them as
	// they are. It goes with no other option but Threads.
	Keyless bool
	// IDs numbers the sessions of all packets, also of those without an entry, as
	// list does. The entries must be keyed by session, and all packets dissected.
	IDs bool
	// Sessions is an earlier tracker with IDs, from which this one's marks take theirs.
	// With Roles they also take their direction, for buckets that are not one session.
	Sessions *Tracker
	Roles    bool

	// Idle and Reuse start a new part of a session, by raising Key.Generation:
	// after a longer silence, and at a new TCP handshake. Both directions turn
	// over together, even when each has a bucket of its own.
	Idle  time.Duration
	Reuse bool

	// Shard drops the entries of other shares of a job.
	Shard Shard
	// First keeps a packet while its bucket is below both limits. Bytes are those
	// captured, counting at most SnapLength for a packet. A limit of 0 is none.
	First      Size
	SnapLength uint64
}

// A Size is how much a bucket holds.
type Size struct{ Packets, Bytes uint64 }

// A Ref finds a session: Shard picks one of the analysers, and Row its value in their columns.
type Ref struct {
	Row   Row
	Shard uint8
}

// A Mark is what the tracker knows of one entry.
type Mark struct {
	pcapio.Stamp
	// Entry and Packet are places in the window's Entries, and in its Packets and Layers.
	Entry, Packet uint32
	// Number counts from 0, in order of first kept packet. Each part has its own.
	Number uint32
	// ID is the session's in the whole capture, if Options.IDs or Sessions is set. Parts share it.
	ID    uint32
	Row   Row
	Shard uint8
	// Began marks the first kept packet of the row.
	Began bool
	// FromServer is the direction. That first packet settles who the client is.
	FromServer bool
}

// A Tracker serves one run, or several over the same packets with Rewind between them.
type Tracker struct {
	options Options
	shards  []shard
	// numbers belongs to Gather.
	numbers numbering
	// private is for Follow.
	private Batch
}

// maxShards is about where dealing a window out costs as much as tracking it.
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
	t.numbers.shards = make([]shardNumbers, len(t.shards))
	return t
}

// Shards returns the number of shards.
func (t *Tracker) Shards() int { return len(t.shards) }

// NeedsEveryPacket reports whether packets that are not selected must be dissected too.
func (t *Tracker) NeedsEveryPacket() bool { return t.options.IDs }

// Apply tracks the next window on the caller's goroutine.
func (t *Tracker) Apply(w *Batch) {
	t.Deal(w)
	for i := range t.shards {
		_ = t.ApplyShard(i, w) // a tracker never fails
	}
	t.Gather(w)
}

// Marks returns a mark for each entry that the window had when it left the
// tracker. They are valid as long as the window is.
func (t *Tracker) Marks(w *Batch) []Mark { return t.work(w).marks }

// Follow is for a sink that may have been given no tracker. If the tracker is a
// step of the run, it returns w. If not, it tracks a copy of w, and returns that,
// valid until the next call. Either way, Marks takes the result.
func (t *Tracker) Follow(w *Batch) *Batch {
	if HasAttached(w, t) {
		return w
	}
	p := &t.private
	p.Batch, p.Layers, p.Selected, p.Entries = w.Batch, w.Layers, w.Selected, append(p.Entries[:0], w.Entries...)
	t.Apply(p)
	return p
}

// Key returns the key of any row that a mark has named. It may be called while the tracker runs.
func (t *Tracker) Key(ref Ref) Key { return t.shards[ref.Shard].keys.key(ref.Row) }

// Ref returns where the mark's session is.
func (m *Mark) Ref() Ref { return Ref{m.Row, m.Shard} }

// What follows is for after a run.

// Len returns how many rows have kept a packet.
func (t *Tracker) Len() int { return int(t.numbers.next) }

// At returns the row with this Number.
func (t *Tracker) At(number uint32) Ref {
	packed, shards := *t.numbers.order.At(Row(number)), uint32(len(t.shards))
	return Ref{Row(packed / shards), uint8(packed % shards)}
}

// All yields the rows that have kept a packet, in order of Number.
func (t *Tracker) All() iter.Seq2[uint32, Ref] {
	return func(yield func(uint32, Ref) bool) {
		for number := range t.numbers.next {
			if !yield(number, t.At(number)) {
				return
			}
		}
	}
}

// Find returns the row with a key, if it has kept a packet.
func (t *Tracker) Find(key *Key) (ref Ref, found bool) {
	conversation, _ := t.conversationOf(key)
	ref.Shard = t.shardOf(conversation.Hash())
	s := &t.shards[ref.Shard]
	ref.Row, found = s.keys.lookUp(key)
	return ref, found && *s.flags.At(ref.Row)&begun != 0
}

// ID returns the ID of a row's first kept packet. It needs Options.IDs or Sessions.
func (t *Tracker) ID(ref Ref) uint32 { return *t.numbers.shards[ref.Shard].ids.At(ref.Row) - 1 }

// Rewind prepares another run over the same packets, in which only the rows
// that keep accepts have entries. It is told what each row held in the last run,
// if Measure was called before that.
func (t *Tracker) Rewind(keep func(Ref, Size) bool) {
	for i := range t.shards {
		t.shards[i].rewind(func(row Row, size Size) bool { return keep(Ref{row, uint8(i)}, size) })
	}
	t.numbers.rewind()
}

// Measure makes the next run count each row's packets and their lengths on the
// wire, for Rewind. That run keeps every entry, whatever the Options say.
func (t *Tracker) Measure() {
	for i := range t.shards {
		t.shards[i].measuring = true
	}
}
