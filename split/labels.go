package split

import (
	"fmt"
	"reflect"

	"github.com/capsplit/capsplit/internal/profile"
)

// The stages that every run has one of.
const (
	findingRecords profile.Stage = "finding records"
	sequencing     profile.Stage = "sequencer"
)

// label names the goroutine that collects the stage's parcels. Like the
// sequencer, it also runs the ordered stages after it, such as the account.
func (s *spreadStage) label(number int) {
	if profile.Active() {
		profile.Enter(profile.Stage(fmt.Sprintf("gathering %d, %T", number, s.step)))
	}
}

// label names a sink's goroutine. Several sinks of one type are lanes, which share out the work.
func (f *fanout) label(number int) {
	if !profile.Active() {
		return
	}
	sink := f.runners[number].sink
	for i := range f.runners {
		if i != number && reflect.TypeOf(f.runners[i].sink) == reflect.TypeOf(sink) {
			profile.Enter(profile.Spread)
			return
		}
	}
	profile.Enter(profile.Stage(fmt.Sprintf("sink %T", sink)))
}
