package report

import (
	"cmp"
	"hash/maphash"
	"net/netip"
	"slices"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/table"
)

// listed is how many protocols and talkers an overview names.
const listed = 8

// An Overview is what info shows about one input.
type Overview struct {
	Name string
	// Size is that of the file as stored, or -1 for a stream.
	Size int64
	// Compression is empty for a plain capture.
	Compression      string
	Archive, Indexed bool
	Summary          *index.Summary

	sessions  uint64
	protocols []share
	talkers   []share
}

// A share is the traffic of one protocol or address.
type share struct {
	name     string
	sessions uint64
	index.Traffic
}

func (s *share) add(session *index.Session) {
	total := session.Total()
	s.sessions++
	s.Packets += total.Packets
	s.Bytes += total.Bytes
}

func largestFirst(a, b *share) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.name, b.name))
}

// host is an address without the pointer that netip.Addr holds.
type host struct {
	addr    dissect.Addr
	version uint8
}

func (h *host) address() netip.Addr {
	return (&dissect.Flow{Src: h.addr, Version: h.version}).SrcAddr()
}

// Count finds the largest protocols and talkers. A session counts for both its ends.
func (o *Overview) Count(sessions Sessions) error {
	var hosts table.Table[host, share]
	protocols := map[string]*share{}
	var sessionCount uint64
	seed := maphash.MakeSeed()
	count := func(h host, session *index.Session) {
		id, _ := hosts.Insert(&h, uint32(maphash.Comparable(seed, h)))
		hosts.Value(id).add(session)
	}
	for session, err := range sessions {
		if err != nil {
			return err
		}
		sessionCount++
		flow := &session.Flow
		name := protocolName(flow)
		if protocols[name] == nil {
			protocols[name] = &share{name: name}
		}
		protocols[name].add(&session)
		if flow.Version != 0 {
			count(host{flow.Src, flow.Version}, &session)
		}
		if flow.Src != flow.Dst {
			count(host{flow.Dst, flow.Version}, &session)
		}
	}

	best := leaders[share]{count: listed, compare: largestFirst}
	for _, protocol := range protocols {
		best.offer(protocol)
	}
	o.sessions, o.protocols = sessionCount, slices.Clone(best.take())
	for id := range hosts.All() {
		talker := *hosts.Value(id)
		talker.name = hosts.Key(id).address().String()
		best.offer(&talker)
	}
	o.talkers = best.take()
	return nil
}

func (o *Overview) format() string {
	if o.Summary.Pcapng {
		return "pcapng"
	}
	return "pcap"
}

// seconds returns the time from the earliest packet to the latest.
func (o *Overview) seconds() float64 { return secondsBetween(o.Summary.First, o.Summary.Last) }
