package group

import (
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/session"
)

var _ = register(Kind{
	Name:     "shards",
	Argument: "N",
	Help:     "N files of whole sessions, the same on every machine",
	traits:   Scattered,
	build:    buildShards,
})

func buildShards(argument string, _ Options) (rule, error) {
	count, err := positive(units.Count(argument))
	return stateless(func(s sorter) {
		for _, i := range s.Selected {
			sess := session.Key{Flow: s.Layers[i].Flow.Session()}
			setNumber(s.add(i), int64(sess.ShardHash()%count))
		}
	}, numbered("Shard_")), err
}
