package related

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A Scope is some hosts during some time.
type Scope struct {
	span filter.Span
	// anyHost stands in for hosts, because media may go between other hosts than its signalling.
	anyHost bool
	hosts   map[netip.Addr]struct{}
}

// Selection returns that of the scope's packets.
func (s *Scope) Selection() filter.Selection {
	selection := filter.Selection{Since: &s.span.First, Until: &s.span.Last}
	if !s.anyHost {
		for _, host := range slices.SortedFunc(maps.Keys(s.hosts), netip.Addr.Compare) {
			selection.Networks = append(selection.Networks, netip.PrefixFrom(host, host.BitLen()))
		}
	}
	return selection
}

// Scopes is for after a reading of just the selected sessions, whole. Only the sessions
// with a packet in one of the scopes have a bearing on Related. The scopes do not overlap.
func (f *Finder) Scopes() (scopes []Scope) {
	type window struct {
		filter.Span
		of *connection
	}
	var windows []window
	for id, c := range f.allConnections() {
		if c.isSelected && f.sessions.Flow(c.session).Version != 0 {
			start := filter.Span{First: c.span.First, Last: c.span.First}
			windows = append(windows, window{widen(start), c}, window{widen(*f.selected.At(session.Row(id))), c})
		}
	}
	slices.SortFunc(windows, func(a, b window) int { return a.First.Compare(b.First) })
	for _, w := range windows {
		if len(scopes) == 0 || scopes[len(scopes)-1].span.Last.Compare(w.First) < 0 {
			scopes = append(scopes, Scope{span: w.Span, hosts: map[netip.Addr]struct{}{}})
		}
		scope, flow := &scopes[len(scopes)-1], f.sessions.Flow(w.of.session)
		scope.span.Cover(w.Span)
		scope.anyHost = scope.anyHost || w.of.announces == media || mayBeMedia(&flow)
		scope.hosts[flow.SrcAddr()], scope.hosts[flow.DstAddr()] = struct{}{}, struct{}{}
	}
	return scopes
}

// widen adds the reach of links to a span, and the lifetime of the announcements that make them.
func widen(span filter.Span) filter.Span {
	return filter.Span{First: Shift(span.First, -reach-longestLifetime-lifetime), Last: Shift(span.Last, reach+2*lifetime)}
}

// Shift moves a time by whole seconds, as far as times go.
func Shift(t pcapio.Time, by time.Duration) pcapio.Time {
	if moved := t.Seconds + int64(by/time.Second); moved < t.Seconds == (by < 0) {
		t.Seconds = moved
	}
	return t
}
