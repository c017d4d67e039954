package index

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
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
	// Progress is that of the search for names. Only an index that HasNames gives it.
	Progress names.Progress
}

// Total returns the traffic of both directions.
func (s *Session) Total() Traffic {
	return Traffic{s.ToServer.Packets + s.ToClient.Packets, s.ToServer.Bytes + s.ToClient.Bytes}
}

// Traffic counts packets and their lengths on the wire.
type Traffic struct {
	Packets, Bytes uint64
}

// Add adds more traffic to t.
func (t *Traffic) Add(more Traffic) {
	t.Packets += more.Packets
	t.Bytes += more.Bytes
}

// SessionOf returns the row of a session whose flow goes from client to server.
func SessionOf(id uint64, flow dissect.Flow, counts *session.Counts) Session {
	return Session{
		ID: id, Flow: flow, First: counts.First(), Last: counts.Last(),
		ToServer: Traffic(counts.Sent[0]), ToClient: Traffic(counts.Sent[1]), TCPFlags: counts.TCPFlags,
	}
}
