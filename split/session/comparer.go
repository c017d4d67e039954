package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// Fields is a set of things that describe a session.
type Fields uint8

// The fields.
const (
	Identity Fields = 1 << iota // the ID and the Community ID
	Protocol
	Client
	ClientPort
	Server
	ServerPort
)

// Common is what the sessions of a bucket have in common.
type Common struct {
	// Flow is the first session's, with the client as Src.
	Flow dissect.Flow
	id   uint32
	// Mixed is the fields in which some other session differs from it.
	Mixed Fields
}

// A Comparer is the analyser that keeps Common, for buckets that may hold
// several sessions. Its tracker needs Options.Sessions. The zero Comparer is ready.
type Comparer struct{ Column[Common] }

// Analyse implements Analyser.
func (c *Comparer) Analyse(b *Batch, marks []Mark) error {
	for i := range marks {
		mark := &marks[i]
		common := c.At(mark.Row)
		flow := b.Layers[mark.Packet].Flow
		if mark.FromServer {
			flow = Opposite(flow)
		}
		switch {
		case mark.Began:
			*common = Common{Flow: flow, id: mark.ID}
		case mark.ID != common.id:
			common.Mixed |= Identity | differences(&common.Flow, &flow)
		}
	}
	return nil
}

// differences returns the fields in which two flows differ.
func differences(a, b *dissect.Flow) (fields Fields) {
	note := func(field Fields, differs bool) {
		if differs {
			fields |= field
		}
	}
	otherVersion := a.Version != b.Version
	otherPorts := a.Ports != b.Ports
	note(Protocol, a.Protocol != b.Protocol || (a.Version == 0) != (b.Version == 0))
	note(Client, otherVersion || a.Src != b.Src)
	note(Server, otherVersion || a.Dst != b.Dst)
	note(ClientPort, otherPorts || a.SrcPort != b.SrcPort)
	note(ServerPort, otherPorts || a.DstPort != b.DstPort)
	return fields
}
