package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// maxBucketsForAPacket is how much room a sorter has for entries.
const maxBucketsForAPacket = 2

// A sorter is a window as a group sees it. The group calls add or skip for each
// of its Selected packets, in order.
type sorter struct {
	*session.Batch
	all bool
	// sessions has a mark for each selected packet, if the group is ByRole.
	sessions *session.Tracker
}

// add puts packet i into a bucket, and returns the zeroed flow of its key for
// the caller to fill. The zero flow is the bucket Other.
func (s sorter) add(i uint32) *dissect.Flow {
	s.Entries = s.Entries[:len(s.Entries)+1]
	entry := &s.Entries[len(s.Entries)-1]
	*entry = session.Entry{}
	entry.Index = i
	return &entry.Key.Flow
}

// skip records that the group has no bucket for packet i.
func (s sorter) skip(i uint32, why session.Reason) {
	if s.all {
		s.add(i)
	} else {
		s.Unclassified[why]++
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
