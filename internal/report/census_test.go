package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/testcap"
)

func trafficByNumber(session uint64) index.Traffic {
	return index.Traffic{Packets: 1, Bytes: 60 + session}
}

func TestACensusCountsEachSessionOnceForEachName(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		census := NewCensus()
		defer census.Close()
		census.passBytes = rapid.SampledFrom([]int64{16, censusPassBytes}).Draw(r, "pass")
		amounts, seen, named := map[string]amount{}, map[string]bool{}, map[uint64]bool{}
		for range rapid.IntRange(0, 200).Draw(r, "count") {
			session, name := rapid.Uint64Range(0, 70).Draw(r, "session"), fmt.Sprint(rapid.IntRange(0, 20).Draw(r, "name"), ".example")
			census.Add(session, name)
			if pair := fmt.Sprint(session, " ", name); !seen[pair] {
				seen[pair], named[session] = true, true
				amounts[name] = amounts[name].plus(trafficByNumber(session))
			}
		}
		var want []share
		for name, a := range amounts {
			want = append(want, share{name: name, amount: a})
		}
		slices.SortFunc(want, func(a, b share) int { return commonestFirst(&a, &b) })
		var o Overview
		err := o.CountNames(census, trafficByNumber)
		if err != nil || !slices.Equal(o.names.top(), want[:min(len(want), rankingSize)]) || o.nameCount != uint64(len(want)) || o.named != uint64(len(named)) {
			r.Fatalf("%d names in %d sessions, led by %v, %v; want %v", o.nameCount, o.named, o.names.top(), err, want)
		}
	})
}

func TestACensusOutgrowsItsMemory(t *testing.T) {
	const sessions = 5000
	census, name := NewCensus(), strings.Repeat("a", 250)
	defer census.Close()
	for i := range uint64(2 * sessions) {
		census.Add(i%sessions, name)
	}
	var o Overview
	if err := o.CountNames(census, trafficByNumber); err != nil || o.nameCount != 1 || o.names.top()[0].sessions != sessions {
		t.Errorf("%d names, led by %v, %v", o.nameCount, o.names.top(), err)
	}
}

func TestTheDomainOfMostNames(t *testing.T) {
	for pattern, want := range map[string]string{"%d.xyz": "xyz", "%d.t.example.com": "t.example.com", "a.%d": ""} {
		census := NewCensus()
		census.Add(0, "example.com")
		census.Add(0, "wpad")
		for i := range 40 {
			census.Add(1, fmt.Sprintf(pattern, i))
		}
		var o Overview
		if err := o.CountNames(census, trafficByNumber); err != nil || o.commonDomain != want || want != "" && o.underCommon != 40 {
			t.Errorf("%s: %d under %q, %v", pattern, o.underCommon, o.commonDomain, err)
		}
	}
}
