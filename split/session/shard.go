package session

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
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
	parts   Column[part]
	sizes   Column[Size]

	measuring, rewound bool
	_                  [64]byte // keeps the next shard off this one's cache lines
}

// An outcome is a shard's answer to a probe.
type outcome struct {
	// conversation is the row of the probe's key, and row that of the packet's part and bucket.
	conversation, row       Row
	generation              uint32
	kept, began, fromServer bool
}

// ApplyShard tracks one shard's share of a window that has been dealt. A shard
// must get the windows in order.
func (t *Tracker) ApplyShard(number int, w *Batch) error {
	s, h := &t.shards[number], &t.work(w).hands[number]
	h.outcomes = slices.Grow(h.outcomes[:0], len(h.probes))[:len(h.probes)]
	limits := s.measuring || s.rewound || s.options.Shard.Count > 0 || s.options.First != Size{}
	for i := range h.probes {
		if i%lookahead == 0 {
			s.keys.expect(h.probes[i:min(i+lookahead, len(h.probes))])
		}
		p, out := &h.probes[i], &h.outcomes[i]
		row, known := Row(0), false
		if s.keys.rows > 0 && !p.key.IsLong() {
			row, known = s.keys.guess(p.key, p.hash)
		}
		if !known {
			row = s.insert(h, p)
		}
		*out = (outcome{conversation: row, row: row})
		if p.entry == noEntry {
			continue
		}
		if s.options.cuts() {
			s.cut(w, p, out)
		}
		s.flags.Cover(s.keys.rows)
		flags := s.flags.Known(out.row)
		if limits && !s.admits(w, p, out.row, *flags) {
			continue
		}
		out.kept, out.began = true, *flags&begun == 0
		if out.began {
			*flags |= begin(&w.Layers[p.packet], p.reversed)
		}
		out.fromServer = p.reversed != (*flags&reversedIsClient != 0)
	}
	h.rows = s.keys.rows
	return nil
}

// insert returns the row of a probe's key.
func (s *shard) insert(h *hand, p *probe) Row {
	var long *Key
	if p.key.IsLong() {
		long = &h.longKeys[p.key.Place()]
	}
	return s.keys.insert(p.key, long, p.hash)
}

func begin(layers *dissect.Layers, reversed bool) rowFlags {
	flow := &layers.Flow
	toItself := flow.Src == flow.Dst && flow.SrcPort == flow.DstPort
	if reversed == (toItself || SenderIsClient(layers)) {
		return begun | reversedIsClient
	}
	return begun
}

// A part is the stretch of a conversation that is under way.
type part struct {
	// The latest time never runs backwards, so that a late packet opens no silence.
	latestSeconds int64
	latestNanos   int32
	generation    uint32
	connection    connection
	timed         bool
}

// cut finds the row of the packet's part.
func (s *shard) cut(w *Batch, p *probe, out *outcome) {
	now, packet, key := s.parts.At(out.conversation), &w.Packets[p.packet], &w.Entries[p.entry].Key
	if s.options.Idle > 0 {
		when := packet.Time()
		silence := when.Sub(pcapio.Time{Seconds: now.latestSeconds, Nanos: now.latestNanos})
		if now.timed && silence > s.options.Idle {
			*now = part{generation: now.generation + 1}
		}
		if !now.timed || silence > 0 {
			now.latestSeconds, now.latestNanos, now.timed = when.Seconds, when.Nanos, true
		}
	}
	if s.options.Reuse && key.Flow.Protocol == dissect.TCP && now.connection.follow(packet, &w.Layers[p.packet]) {
		now.generation++
	}
	out.generation = now.generation
	if now.generation > 0 || p.turned {
		own := *key
		own.Generation = now.generation
		out.row = s.keys.insert(own.Shorten(), &own, own.Hash())
	}
}

// admits reports whether the limits keep a packet.
func (s *shard) admits(w *Batch, p *probe, row Row, flags rowFlags) bool {
	o, packet := s.options, &w.Packets[p.packet]
	switch {
	case s.measuring:
		size := s.sizes.At(row)
		size.Packets++
		size.Bytes += uint64(packet.WireLength())
		return true
	case s.rewound && flags&wanted == 0, !o.Shard.Owns(&w.Entries[p.entry].Key):
		return false
	case o.First == Size{}:
		return true
	}
	size := s.sizes.At(row)
	if o.First.Packets > 0 && size.Packets >= o.First.Packets || o.First.Bytes > 0 && size.Bytes >= o.First.Bytes {
		return false
	}
	captured := uint64(len(packet.Frame()))
	if o.SnapLength > 0 {
		captured = min(captured, o.SnapLength)
	}
	size.Packets++
	size.Bytes += captured
	return true
}

func (s *shard) rewind(keep func(Row, Size) bool) {
	for row := range s.keys.rows {
		flags, size := s.flags.At(row), Size{}
		if s.measuring {
			size = *s.sizes.At(row)
		}
		hadPackets := *flags&begun != 0
		*flags = 0
		if hadPackets && keep(row, size) {
			*flags = wanted
		}
	}
	s.parts.Clear()
	s.sizes.Clear()
	s.measuring, s.rewound = false, true
}
