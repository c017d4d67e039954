package archive

import (
	"math/bits"

	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// clustering orders the packets of a segment by session, so that they compress
// better and a query for one session reads few parts. It reuses its memory.
type clustering struct {
	// slots is a hash table from a session's number to 1 + its index in members.
	slots    []uint32
	members  []member
	clusters []cluster
	sorted   []record
	// unsampled has payloads that wait to be added to the samples of the clusters in
	// owners. Adding several at once lets their cache misses overlap.
	unsampled [16][]byte
	owners    [16]uint32
	waiting   int
}

// A member is a session that has packets in a segment.
type member struct {
	session, cluster uint32
	// first and last are the places of its first and its last packet.
	first, last uint32
	// lastSeen is the low bits of its last packet's time in seconds.
	lastSeen uint32
}

// A cluster is packets that are stored together.
type cluster struct {
	// next first counts the cluster's packets. After assignPlaces it is the index in
	// sorted of its next packet.
	next uint32
	// opaque says that the payloads will not compress, to judge by the sample.
	opaque bool
	sample zstdenc.Sample
}

// sort returns the records by cluster, with the opaque clusters last, and the number
// of records before those. Keeping them apart saves the time of searching them for
// matches, and brings the compressible records closer together.
func (c *clustering) sort(runs []*packetRun, packets int) (sorted []record, compressible int) {
	// Allocating for the worst case is cheaper than growing: untouched pages cost nothing.
	c.members = resize(c.members, packets)[:0]
	c.clusters = resize(c.clusters, packets)[:0]
	c.slots = resize(c.slots, 2<<bits.Len(uint(max(packets, 1)-1)))
	clear(c.slots)
	var previous, place uint32
	for _, run := range runs {
		for i := range run.records {
			r := &run.records[i]
			r.key = c.clusterFor(r, place, previous)
			target := &c.clusters[r.key]
			target.next++
			if chosen := target.sample.Choose(r.payload()); len(chosen) > 0 {
				c.sampleLater(r.key, chosen)
			}
			previous, place = r.key, place+1
		}
	}
	c.sampleNow()
	for i := range c.clusters {
		c.clusters[i].opaque = c.clusters[i].sample.Opaque()
	}
	compressible = int(c.assignPlaces(false, 0))
	c.assignPlaces(true, uint32(compressible))
	sorted = resize(c.sorted, packets)
	place = 0
	for _, run := range runs {
		for i := range run.records {
			target := &c.clusters[run.records[i].key]
			to := &sorted[target.next]
			*to = run.records[i]
			to.key = place
			target.next++
			place++
		}
	}
	c.sorted = sorted
	return sorted, compressible
}

func (c *clustering) sampleLater(cluster uint32, chosen []byte) {
	c.unsampled[c.waiting] = chosen
	c.owners[c.waiting] = cluster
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

// interleaved reports whether most sessions last through a large part of the segment.
// A query for one of them then decodes a part of many segments, so parts should be small.
func (c *clustering) interleaved() bool {
	lasting := 0
	for _, m := range c.members {
		if int(m.last-m.first) > len(c.sorted)/4 {
			lasting++
		}
	}
	return 2*lasting > len(c.members)
}

// clusterFor returns the cluster of a record; previous is that of the record before.
// A packet stays with its session, except where it has more in common with its
// neighbours in time: an ICMP error usually quotes the packet before it, and a session
// that resumes after a long silence starts a new cluster.
func (c *clustering) clusterFor(r *record, place, previous uint32) uint32 {
	const longSilence = 30 // seconds
	m, isNew := c.member(r.session)
	m.last = place
	if isNew {
		m.first = place
	}
	switch {
	case r.flags&isICMPError != 0 && len(c.clusters) > 0:
		m.cluster = previous
	case isNew || int32(r.key-m.lastSeen) > longSilence:
		m.cluster = uint32(len(c.clusters))
		c.clusters = append(c.clusters, cluster{})
	}
	m.lastSeen = r.key
	return m.cluster
}

// member finds or adds a session. The first probe is the session's own number, since
// those of a segment are mostly consecutive. Further probes step by its hash.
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

// assignPlaces lays out the opaque clusters, or the others, from an index of sorted on.
// It returns the index after them.
func (c *clustering) assignPlaces(opaque bool, place uint32) uint32 {
	for i := range c.clusters {
		if each := &c.clusters[i]; each.opaque == opaque {
			each.next, place = place, place+each.next
		}
	}
	return place
}
