package group

import (
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/units"
)

var _ = register(Kind{
	Name:     "seconds",
	Argument: "N",
	Help:     "clock-aligned slices of time, such as 60, 5m or 1h",
	traits:   Slices,
	build:    buildSeconds,
})

func buildSeconds(argument string, o Options) (rule, error) {
	length, err := units.Duration(argument)
	if err != nil {
		return rule{}, err
	}
	if length < time.Second || length%time.Second != 0 {
		return rule{}, fmt.Errorf("%q is not a whole number of seconds from 1 up", argument)
	}
	slice := int64(length / time.Second)
	return stateless(func(a assignment) {
		var start int64
		for _, i := range a.Selected {
			if l := &a.Layers[i]; o.Compat && l.Flow.Version == 0 {
				a.skip(i, whyNoSession(l))
				continue
			}
			if second := a.Packets[i].Time().Seconds; second < start || uint64(second-start) >= uint64(slice) {
				start = second - (second%slice+slice)%slice // rounds down before 1970 too
			}
			setNumber(a.add(i), start)
		}
	}, numberNames("Seconds_")), nil
}
