package group

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Ordered reports whether the function from Assigner must see the batches in
// order, on one goroutine. If not, it may be called concurrently.
func (g *Group) Ordered() bool { return g.ordered || g.Has(ByRole) }

// Assigner returns the function that, for one run, fills the Entries and
// Unclassified of a batch from its Selected packets.
func (g *Group) Assigner() func(*session.Batch) {
	if !g.Has(ByRole) {
		assign, _ := g.AssignerOn(nil)
		return assign
	}
	sessions := session.New(session.Options{Threads: 1})
	assign, _ := g.AssignerOn(sessions)
	bySession := Sessions().Assigner()
	return func(batch *session.Batch) {
		bySession(batch)
		sessions.Apply(batch)
		assign(batch)
	}
}

// AssignerOn is Assigner for batches that a tracker has already marked by session, as a
// group that is ByRole needs. It also reports whether the function needs the batches in
// order.
func (g *Group) AssignerOn(sessions *session.Tracker) (_ func(*session.Batch), ordered bool) {
	assign := g.start()
	sole, isSole := g.Sole()
	soleHash := sole.Hash()
	return func(batch *session.Batch) {
		batch.Entries = slices.Grow(batch.Entries[:0], maxBucketsForAPacket*len(batch.Selected))
		batch.Unclassified = [session.Reasons]uint64{}
		assign(assignment{batch, g.options.All, g.options.OfSessions, sessions})
		if g.options.extendsKeys() {
			g.extendKeys(batch)
		}
		for i := range batch.Entries {
			entry := &batch.Entries[i]
			entry.Hash = soleHash
			if !isSole {
				entry.Hash = entry.Key.Hash()
			}
		}
	}, g.ordered
}

func (g *Group) extendKeys(batch *session.Batch) {
	for i := range batch.Entries {
		entry := &batch.Entries[i]
		if g.options.VLAN {
			entry.Key.VLAN = batch.Layers[entry.Index].VLAN
		}
		if g.options.VNI {
			entry.Key.VNI = batch.Layers[entry.Index].VNI
		}
		if g.options.Interface {
			entry.Key.Interface = batch.Packets[entry.Index].Interface.Index
		}
	}
}

// maxBucketsForAPacket is the most buckets that a group may give one packet.
const maxBucketsForAPacket = 2

// An assignment is a batch whose packets are being put into buckets. A group calls add
// or skip for each of the Selected packets, in order.
type assignment struct {
	*session.Batch
	// all and ofSessions are from the Options.
	all, ofSessions bool
	// sessions has a mark for each selected packet, if the group is ByRole.
	sessions *session.Tracker
}

// add puts packet i into a bucket, and returns the zeroed flow of its key for
// the caller to fill. The zero flow is the bucket Other.
func (a assignment) add(i uint32) *dissect.Flow {
	a.Entries = a.Entries[:len(a.Entries)+1]
	entry := &a.Entries[len(a.Entries)-1]
	*entry = session.Entry{}
	entry.Index = i
	return &entry.Key.Flow
}

// skip records that the group has no bucket for packet i.
func (a assignment) skip(i uint32, why session.Reason) {
	if a.all && !a.ofSessions {
		a.add(i)
	} else {
		a.Unclassified[why]++
	}
}

// whyNoSession says why a packet has no TCP or UDP session.
func whyNoSession(l *dissect.Layers) session.Reason {
	carriesPorts := l.Flow.Protocol == dissect.TCP || l.Flow.Protocol == dissect.UDP
	switch {
	case l.Stop == dissect.UnknownLink:
		return session.UnknownLink
	case l.Stop == dissect.Malformed || l.Stop == dissect.TooDeep:
		return session.Malformed
	case l.Flow.Version == 0:
		return session.NotIP
	case carriesPorts && l.Fragment&dissect.LaterFragment != 0:
		return session.LoneFragment
	}
	return session.NotTCPOrUDP
}
