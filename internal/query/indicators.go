package query

import (
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
)

// Indicators returns the condition of hitting any indicator of a set: a name, a JA4,
// an address or an event. It returns nil for a nil set. An empty set selects nothing.
func Indicators(set *match.Set) Condition {
	if set == nil {
		return nil
	}
	return indicators{set}
}

type indicators struct{ set *match.Set }

func (c indicators) Needs() Needs {
	return Needs{Flow: c.set.UsesFlows(), Names: c.set.UsesNames(), NameSets: []*match.Set{c.set}, Connections: c.set.UsesTimes()}
}

// Narrow looks up names and fingerprints. Addresses are tested on the session table.
func (c indicators) Narrow(ix *index.Index) (Candidates, error) {
	if !c.set.UsesNames() || c.set.UsesFlows() {
		return EverySession(), nil
	}
	var hit match.Match
	domains, fingerprints, complete := c.set.Keys()
	ids, err := ix.Named(domains, fingerprints, complete, c.Needs().Keep(), func(n *names.Names) bool {
		return c.set.Test(&match.Session{Names: *n}, &hit)
	})
	return SessionsWithIDs(ids), err
}

// NewTest leaves a session that has events in doubt of an index, which does not know its connections.
func (c indicators) NewTest(reading *Reading) Test {
	var found *match.ConnectionsFound
	if reading != nil && c.set.UsesTimes() {
		found = c.set.AttachConnections(reading.Analysis)
	}
	var hit match.Match
	return func(s *Session) Verdict {
		if found != nil {
			s.Connections = found.Of(s.Ref)
		} else if c.set.HasEventsFor(s.Flow) {
			return Maybe
		}
		isHit := c.set.Test(&s.Session, &hit)
		c.set.Record(&s.Session, isHit)
		if isHit && s.Connections != nil {
			s.During = hit.During()
		}
		return verdictOf(isHit)
	}
}
