package report

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/index"
)

// CountNames ranks the names. A session counts for each of its names.
func (o *Overview) CountNames(census *Census, trafficOf func(session uint64) index.Traffic) error {
	o.names = newRanking(commonestFirst, o.Scratch)
	var vote domainVote
	var named []uint64 // a bit for each session
	o.nameCount = 0
	o.named = 0
	err := census.each(func(name string, sessions []uint64) {
		s := share{name: name}
		for _, session := range sessions {
			s.amount = s.plus(trafficOf(session))
			named = append(named, make([]uint64, max(int(session/64)+1-len(named), 0))...)
			named[session/64] |= 1 << (session % 64)
		}
		o.names.add(&s)
		vote.cast(name)
		o.nameCount++
	})
	if err := cmp.Or(err, o.names.err); err != nil {
		return err
	}
	for _, word := range named {
		o.named += uint64(bits.OnesCount64(word))
	}
	if o.nameCount >= 4*rankingSize {
		err = census.each(func(name string, _ []uint64) { vote.recount(name) })
	}
	o.commonDomain, o.underCommon = vote.winner(o.nameCount)
	return err
}

// A domainVote finds the longest domain that most of many names are under. That reveals
// generated domains and DNS tunnels, in which no single name stands out. It is the
// Boyer-Moore majority vote, with one candidate each of one, two and three labels.
type domainVote [3]struct {
	domain      string
	lead, count uint64
}

// cast takes each name once. If any domain has a majority, it is the one that is left.
func (v *domainVote) cast(name string) {
	for i := range v {
		candidate, parent := &v[i], lastLabels(name, i+1)
		if candidate.lead == 0 || parent == candidate.domain {
			candidate.domain = parent
			candidate.lead++
		} else {
			candidate.lead--
		}
	}
}

// recount takes each name again, after all were cast.
func (v *domainVote) recount(name string) {
	for i := range v {
		if lastLabels(name, i+1) == v[i].domain {
			v[i].count++
		}
	}
}

func (v *domainVote) winner(names uint64) (domain string, count uint64) {
	for _, candidate := range slices.Backward(v[:]) {
		if candidate.domain != "" && 2*candidate.count > names {
			return candidate.domain, candidate.count
		}
	}
	return "", 0
}

// lastLabels returns the last labels of a name, or "" if the name has no more than those.
func lastLabels(name string, labels int) string {
	at := len(name)
	for ; labels > 0; labels-- {
		at = strings.LastIndexByte(name[:at], '.')
		if at < 0 {
			return ""
		}
	}
	return name[at+1:]
}
