package group

import (
	"errors"

	"github.com/capsplit/capsplit/internal/units"
)

var _ = register(Kind{
	Name:     "packets",
	Argument: "N",
	Help:     "runs of N packets, counted before any selection",
	traits:   Slices | CountsPackets,
	build:    buildPackets,
})

func buildPackets(argument string, _ Options) (rule, error) {
	count, err := positive(units.Count(argument))
	return stateless(func(a assignment) {
		for _, i := range a.Selected {
			setNumber(a.add(i), int64(a.Number(int(i))/count))
		}
	}, numberNames("Packets_")), err
}

func positive(value uint64, err error) (uint64, error) {
	if err == nil && value == 0 {
		err = errors.New("the value must be at least 1")
	}
	return value, err
}
