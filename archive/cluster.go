package archive

import (
	"math/bits"

	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// clustering puts the packets of a segment in the order in which they are stored.
type clustering struct {
	// slots has 1 + the place in members of each session, by its hash.
	slots    []uint32
	members  []member
	clusters []cluster
	sorted   []record
	// unsampled waits to be added to the samples of these clusters, so that the cache misses overlap.
	unsampled [16][]byte
	owners    [16]uint32
	waiting   int
}

// A member is a session that has packets in a segment.
type member struct {
	session, cluster uint32
	// first and last are the places of its first and its last packet.
	first, last uint32
	heard       uint32 // the low bits of its last packet's seconds
}

// A cluster is packets that are stored together.
type cluster struct {
	// next first counts the packets, and then is the place in sorted of the next.
	next   uint32
	opaque bool
	sample zstdenc.Sample
}

// sort returns the records in order of session, and how many of them come before
// those whose payload will not shrink. Those come last, so that no time is spent
// on them and the rest have more to match with.
func (c *clustering) sort(pieces []*piece, packets int) (sorted []record, plain int) {
	// Room that is never used is never touched, so it costs less than growing does.
	c.members, c.clusters = resize(c.members, packets)[:0], resize(c.clusters, packets)[:0]
	c.slots = resize(c.slots, 2<<bits.Len(uint(max(packets, 1)-1)))
	clear(c.slots)
	before, place := uint32(0), uint32(0)
	for _, p := range pieces {
		for i := range p.records {
			r := &p.records[i]
			r.key = c.clusterFor(r, place, before)
			joined := &c.clusters[r.key]
			joined.next++
			if chosen := joined.sample.Choose(r.payload()); len(chosen) > 0 {
				c.sampleLater(r.key, chosen)
			}
			before, place = r.key, place+1
		}
	}
	c.sampleNow()
	for i := range c.clusters {
		c.clusters[i].opaque = c.clusters[i].sample.Opaque()
	}
	plain = int(c.assignPlaces(false, 0))
	c.assignPlaces(true, uint32(plain))
	sorted, place = resize(c.sorted, packets), 0
	for _, p := range pieces {
		for i := range p.records {
			joined := &c.clusters[p.records[i].key]
			to := &sorted[joined.next]
			*to = p.records[i]
			to.key = place
			joined.next, place = joined.next+1, place+1
		}
	}
	c.sorted = sorted
	return sorted, plain
}

func (c *clustering) sampleLater(cluster uint32, chosen []byte) {
	c.unsampled[c.waiting], c.owners[c.waiting] = chosen, cluster
	c.waiting++
	if c.waiting == len(c.owners) {
		c.sampleNow()
	}
}

func (c *clustering) sampleNow() {
	memory.PrefetchEach(c.unsampled[:c.waiting])
	for i, chosen := range c.unsampled[:c.waiting] {
		c.clusters[c.owners[i]].sample.Add(chosen)
	}
	c.waiting = 0
}

// interleaved reports whether most of the sessions that were sorted last long. A
// query for one of them then has to decode a part of many a segment.
func (c *clustering) interleaved() bool {
	lasting := 0
	for _, m := range c.members {
		if int(m.last-m.first) > len(c.sorted)/4 {
			lasting++
		}
	}
	return 2*lasting > len(c.members)
}

// clusterFor keeps a packet with its session, but for two cases in which it has
// more in common with its neighbours in time: an ICMP error, which mostly quotes
// the packet before it, and a session that goes on after a long silence.
func (c *clustering) clusterFor(r *record, place, before uint32) uint32 {
	const longSilence = 30 // seconds
	m, isNew := c.member(r.session)
	m.last = place
	if isNew {
		m.first = place
	}
	switch {
	case r.flags&isICMPError != 0 && len(c.clusters) > 0:
		m.cluster = before
	case isNew || int32(r.key-m.heard) > longSilence:
		m.cluster, c.clusters = uint32(len(c.clusters)), append(c.clusters, cluster{})
	}
	m.heard = r.key
	return m.cluster
}

// member first tries the session's own number, since those of a segment are mostly
// consecutive, and then takes steps of its hash.
func (c *clustering) member(session uint32) (m *member, isNew bool) {
	for at, mask := session, uint32(len(c.slots)-1); ; at += session*0x9e3779b1>>8 | 1 {
		slot := &c.slots[at&mask]
		isNew = *slot == 0
		if isNew {
			c.members = append(c.members, member{session: session})
			*slot = uint32(len(c.members))
		}
		m = &c.members[*slot-1]
		if m.session == session {
			return m, isNew
		}
	}
}

// assignPlaces gives the clusters of one kind their places from a first one on,
// and returns the place after them.
func (c *clustering) assignPlaces(opaque bool, place uint32) uint32 {
	for i := range c.clusters {
		if each := &c.clusters[i]; each.opaque == opaque {
			each.next, place = place, place+each.next
		}
	}
	return place
}
