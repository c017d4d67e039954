package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// An idResolver finds the sessions that have some IDs, by numbering sessions as their packets come.
type idResolver struct {
	resolved SessionSet
	// awaited has, in order, the IDs that no session has had yet. Once it is empty, seen is freed.
	awaited []uint64
	seen    session.Numberer
}

func newIDResolver(ids []uint64) *idResolver {
	return &idResolver{awaited: slices.Compact(slices.Sorted(slices.Values(ids)))}
}

// see takes the next packets of the capture, selected or not.
func (r *idResolver) see(packets []dissect.Layers) {
	for i := 0; i < len(packets) && len(r.awaited) > 0; i++ {
		if id, _ := r.seen.Number(&packets[i].Flow); uint64(id) == r.awaited[0] {
			r.resolved.Add(&packets[i].Flow)
			r.awaited = r.awaited[1:]
		}
	}
	if len(r.awaited) == 0 {
		r.seen = session.Numberer{}
	}
}
