package query

import (
	"context"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/related"
)

// AddRelated returns a selection that also keeps the parents and the children of the
// connections that it touches. Without indexes that takes one reading of all packets.
func (s *Source) AddRelated(ctx context.Context, selection filter.Selection) (filter.Selection, error) {
	var around filter.Selection
	var err error
	// A merge can number its packets only by reading them all.
	if !selection.IsNothing() && s.hasIndexes(ctx) && (len(selection.Packets) == 0 || len(s.Inputs) == 1) {
		if selection, err = s.withoutIDs(ctx, selection); err == nil {
			around, err = s.surroundings(ctx, selection)
		}
	}
	if err != nil || selection.IsNothing() || around.IsNothing() {
		return selection, err
	}
	finder := related.NewFinder(s.Innermost())
	err = s.findLinks(ctx, finder, around, selection)
	finder.Warn(ctx)
	selection.Added = finder.Related()
	return selection, err
}

// findLinks shows a finder the innermost sessions of around.
func (s *Source) findLinks(ctx context.Context, finder *related.Finder, around, selection filter.Selection) error {
	return s.ReadAround(ctx, around, split.Options{Group: group.Whole(), Selection: selection, Innermost: !s.Shallow, Steps: []split.Step{finder}})
}

// hasIndexes reports whether indexes may narrow the readings of all inputs.
func (s *Source) hasIndexes(ctx context.Context) bool {
	return s.Options.UsesIndexes(s.Inputs...) && !slices.ContainsFunc(s.Inputs, func(in *open.Input) bool {
		return in.Store() == nil && s.withIndex(ctx, in, func(*archive.Index) error { return nil }) != nil
	})
}

// withoutIDs puts sessions in place of IDs, which cannot be counted in a part of a source.
func (s *Source) withoutIDs(ctx context.Context, selection filter.Selection) (filter.Selection, error) {
	if len(selection.IDs) == 0 {
		return selection, nil
	}
	sessions, err := s.sessionsOf(ctx, filter.Selection{IDs: selection.IDs, Sessions: selection.Sessions})
	return selection.Only(sessions), err
}

// surroundings returns a selection of all the sessions, whole, that have a bearing on the links of the selected ones.
func (s *Source) surroundings(ctx context.Context, selection filter.Selection) (around filter.Selection, _ error) {
	scopes, err := s.scopes(ctx, selection)
	if err != nil {
		return around, err
	}
	if s.store() == nil { // a file spans too little time for a look at the times to pay
		return hostsOf(scopes), nil
	}
	sessions := new(filter.SessionSet)
	for i := range scopes {
		active, err := s.sessionsInside(ctx, scopes[i].Selection(), Needs{})
		if err != nil {
			return around, err
		}
		sessions.AddSet(active)
	}
	return around.Require(sessions), nil
}

// scopes reads the sessions that a selection touches, for the hosts and times at which they may have links.
func (s *Source) scopes(ctx context.Context, selection filter.Selection) ([]related.Scope, error) {
	whole := selection
	if !selection.KeepsWholeSessions() {
		touched, err := s.sessionsInside(ctx, selection, Needs{})
		if err != nil {
			return nil, err
		}
		whole = filter.Selection{}.Require(touched)
	}
	finder := related.NewFinder(s.Innermost())
	err := s.findLinks(ctx, finder, whole, selection)
	return finder.Scopes(), err
}

// hostsOf selects the hosts of some scopes at any time.
func hostsOf(scopes []related.Scope) (hosts filter.Selection) {
	if len(scopes) == 0 {
		return filter.Nothing()
	}
	for i := range scopes {
		own := scopes[i].Selection().Networks
		if own == nil {
			return filter.Selection{}
		}
		hosts.Networks = append(hosts.Networks, own...)
	}
	return hosts
}
