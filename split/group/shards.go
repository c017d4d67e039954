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
	return stateless(func(a assignment) {
		for _, i := range a.Selected {
			key := session.Key{Flow: a.Layers[i].Flow.Session()}
			setNumber(a.add(i), int64(key.ShardHash()%count))
		}
	}, numberNames("Shard_")), err
}
