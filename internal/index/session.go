package index

import (
	"iter"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/session"
	"github.com/capsplit/capsplit/internal/table"
)

// A Session is a row of the session table, or of a manifest of other buckets.
type Session struct {
	// ID counts from 0, in order of first packet.
	ID uint64
	// Flow is that of the first packet, turned so that Src is the client and
	// Dst the server. It is zero if that packet has no IP header.
	Flow dissect.Flow
	// First and Last are the earliest and the latest time of a packet.
	First, Last        pcapio.Time
	ToServer, ToClient Traffic
	// TCPFlags has every flag that was set in some packet.
	TCPFlags uint8
}

// Total returns the traffic of both directions.
func (s *Session) Total() Traffic {
	return Traffic{s.ToServer.Packets + s.ToClient.Packets, s.ToServer.Bytes + s.ToClient.Bytes}
}

// Traffic counts packets and their lengths on the wire.
type Traffic struct {
	Packets, Bytes uint64
}

func (t *Traffic) add(more Traffic) {
	t.Packets += more.Packets
	t.Bytes += more.Bytes
}

// tally is a Session while it is counted. Its fields are laid out without
// padding, because there is one for every bucket.
type tally struct {
	firstSeconds, lastSeconds int64
	firstNanos, lastNanos     int32
	toServer, toClient        Traffic
	flow                      dissect.Flow
	// member is for a Builder: the session's number in the last span that had it.
	member    uint32
	tcpFlags  uint8
	fragments bool
}

func (t *tally) first() pcapio.Time { return pcapio.Time{Seconds: t.firstSeconds, Nanos: t.firstNanos} }
func (t *tally) last() pcapio.Time  { return pcapio.Time{Seconds: t.lastSeconds, Nanos: t.lastNanos} }

func (t *tally) session(id table.ID) Session {
	return Session{
		ID: uint64(id), Flow: t.flow, First: t.first(), Last: t.last(),
		ToServer: t.toServer, ToClient: t.toClient, TCPFlags: t.tcpFlags,
	}
}

// A Collector is a pipeline.Sink that makes a Session of every bucket, whatever
// the group. It takes under 200 bytes for each. The zero Collector is empty.
type Collector struct {
	tallies table.Table[bucket.Key, tally]
}

// Write counts the window's entries.
func (c *Collector) Write(window *bucket.Window) error {
	for i := range window.Entries {
		entry := &window.Entries[i]
		packet := window.Packets[entry.Index]
		c.count(entry, &window.Layers[entry.Index], packet.Time(), packet.WireLength())
	}
	return nil
}

// Flush does nothing.
func (*Collector) Flush() error { return nil }

// Finish does nothing.
func (*Collector) Finish() error { return nil }

// len returns the number of buckets.
func (c *Collector) len() int { return c.tallies.Len() }

// All yields each bucket's key and row, in order of first packet.
func (c *Collector) All() iter.Seq2[*bucket.Key, Session] {
	return func(yield func(*bucket.Key, Session) bool) {
		for id := range table.ID(c.len()) {
			if !yield(c.tallies.Key(id), c.tallies.Value(id).session(id)) {
				return
			}
		}
	}
}

func (c *Collector) count(entry *bucket.Entry, layers *dissect.Layers, when pcapio.Time, wireLength uint32) (id table.ID, t *tally, toClient bool) {
	id, added := c.tallies.Insert(&entry.Key, entry.Hash)
	t = c.tallies.Value(id)
	if added {
		t.flow = layers.Flow
		if !session.SenderIsClient(layers) {
			t.flow = reversed(t.flow)
		}
	}
	if added || when.Compare(t.last()) > 0 {
		t.lastSeconds, t.lastNanos = when.Seconds, when.Nanos
	}
	if added || when.Compare(t.first()) < 0 {
		t.firstSeconds, t.firstNanos = when.Seconds, when.Nanos
	}
	direction := &t.toServer
	if toClient = !sentByClient(&layers.Flow, &t.flow); toClient {
		direction = &t.toClient
	}
	direction.add(Traffic{1, uint64(wireLength)})
	t.tcpFlags |= layers.TCPFlags
	return id, t, toClient
}

// sentByClient goes by address, so that it also serves buckets that hold
// several sessions. Ports decide only when a host talks to itself.
func sentByClient(packet, session *dissect.Flow) bool {
	return packet.Src == session.Src && (packet.SrcPort == session.SrcPort || packet.Dst != packet.Src)
}

// reversed returns the other direction. A one-way ICMP message has none.
func reversed(f dissect.Flow) dissect.Flow {
	if f.Ports != dissect.OneWayICMP {
		f.Src, f.Dst, f.SrcPort, f.DstPort = f.Dst, f.Src, f.DstPort, f.SrcPort
	}
	return f
}
