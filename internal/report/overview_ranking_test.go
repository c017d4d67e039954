package report

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/names"
)

func TestAWholeRankingIsSortedInRunsOfAnySize(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		scratch := new(fsys.ScratchSpace)
		defer scratch.Close()
		r := newRanking(commonestFirst, scratch)
		r.runBytes = rapid.SampledFrom([]int{1, 300, runBytes}).Draw(t, "run")
		var want, got []share
		for _, name := range rapid.SliceOfDistinct(rapid.String(), rapid.ID).Draw(t, "names") {
			s := share{name: name, service: service{rapid.Uint16().Draw(t, "port"), 6, names.SSH}}
			s.sessions, s.Bytes = rapid.Uint64Range(1, 3).Draw(t, "sessions"), rapid.Uint64().Draw(t, "bytes")
			want = append(want, s)
			r.add(&s)
		}
		slices.SortFunc(want, func(a, b share) int { return commonestFirst(&a, &b) })
		err := r.each(func(s *share) error {
			got = append(got, *s)
			return nil
		})
		if err != nil || !slices.Equal(got, want) || !slices.Equal(r.top(), want[:min(len(want), rankingSize)]) {
			t.Fatalf("got %v, led by %v, %v; want %v", got, r.top(), err, want)
		}
	})
}
