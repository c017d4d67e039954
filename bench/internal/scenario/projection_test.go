package scenario

import (
	"slices"
	"testing"

	samples "github.com/google/pprof/profile"
)

func TestSharesAreOfTheJobsOwnTime(t *testing.T) {
	sample := func(stage string, count int64) *samples.Sample {
		return &samples.Sample{Value: []int64{count}, Label: map[string][]string{labelKey: {stage}}}
	}
	got := sharesOf([]*samples.Sample{
		sample("reader", 5), sample("sink", 10), sample("sink", 10), sample("spread", 70), sample("harness", 900), {Value: []int64{5}},
	})
	if want := []stageShare{{"sink", 20}, {"reader", 5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := speedUp(append(got, stageShare{"start and finish", 5})); got != 4 {
		t.Errorf("the speed-up is %g, want 4", got)
	}
}
