package truth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A drawnRule is a rule as the manual describes it.
type drawnRule struct {
	src, dst, sport, dport, proto string
	start, end                    int64
}

func (r drawnRule) fits(from, to string, second int64) bool {
	ports := map[string][2]uint16{"": {0, 65535}, "1": {1, 1}, "2": {2, 2}, "2-3": {2, 3}}
	fitsEnd := func(network, port, end string) bool {
		e := netip.MustParseAddrPort(end)
		prefix, _ := netip.ParsePrefix(network)
		return (network == "" || network == e.Addr().String() || prefix.Contains(e.Addr())) && ports[port][0] <= e.Port() && e.Port() <= ports[port][1]
	}
	return r.proto != "17" && r.start <= second && second <= r.end && fitsEnd(r.src, r.sport, from) && fitsEnd(r.dst, r.dport, to)
}

// decidingRule tries every rule, and returns the index of the one that wins, or -1.
func decidingRule(rules []drawnRule, from, to string, second int64) int {
	reversed := -1
	for i, r := range rules {
		switch forth, back := r.fits(from, to, second), r.fits(to, from, second); {
		case forth && back && reversed >= 0:
			return reversed
		case forth:
			return i
		case back && reversed < 0:
			reversed = i
		}
	}
	return reversed
}

func TestTheTreeFindsTheRuleThatTryingAllFinds(t *testing.T) {
	families := [][]string{{"", "10.0.0.1", "10.0.0.2", "10.0.0.0/31", "0.0.0.0/0"}, {"", "a00:1::", "a00::/9", "a00:1::/100"}}
	testcap.CheckProperty(t, func(outer *rapid.T) {
		port := rapid.SampledFrom([]string{"", "1", "2", "2-3"})
		count := rapid.IntRange(1, 300).Draw(outer, "count")
		rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) drawnRule {
			address, start := rapid.SampledFrom(rapid.SampledFrom(families).Draw(t, "family")), rapid.Int64Range(0, 10).Draw(t, "start")
			return drawnRule{address.Draw(t, "src"), address.Draw(t, "dst"), port.Draw(t, "sport"), port.Draw(t, "dport"),
				rapid.SampledFrom([]string{"", "6", "17"}).Draw(t, "proto"), start, rapid.Int64Range(start, 10).Draw(t, "end")}
		}), count, count).Draw(outer, "rules")
		text, copies := "label,src,dst,sport,dport,proto,start,end\n", map[drawnRule]int{}
		for i, r := range rules {
			text += fmt.Sprintf("%d,%s,%s,%s,%s,%s,%d,%d\n", i, r.src, r.dst, r.sport, r.dport, r.proto, r.start, r.end)
			copies[r]++
		}
		table, _, err := read(t, text, Options{})
		if err != nil {
			outer.Fatal(err)
		}
		for _, ends := range [][2]string{{"10.0.0.1:1", "10.0.0.2:2"}, {"10.0.0.2:3", "10.0.0.2:1"}, {"[a00:1::]:2", "[a80::]:4"}} {
			for second := range int64(11) {
				want := ""
				if i := decidingRule(rules, ends[0], ends[1], second); i >= 0 && copies[rules[i]] > 1 {
					want = "conflict"
				} else if i >= 0 {
					want = fmt.Sprint(i)
				}
				if got := table.label(flowOf(dissect.TCP, ends[0], ends[1]), pcapio.Time{Seconds: second, Nanos: 5}); got != want {
					outer.Fatalf("%v at %d has the label %q, want %q, of\n%s", ends, second, got, want, text)
				}
			}
		}
	})
}

func TestFlowsLabelTheSessionsThatTheyCoincideWith(t *testing.T) {
	const head, forth, back = "src,sport,dst,dport,proto,ts,duration,label\n", "10.0.0.7,49152,192.0.2.1,80,,", "192.0.2.1,80,10.0.0.7,49152,,"
	part := func(generation uint32, hasSYN bool, first, last float64) Session {
		when := func(s float64) pcapio.Time { return pcapio.Time{Seconds: int64(s), Nanos: int32(int64(s*1e9) % 1e9)} }
		return Session{Flow: attack, First: when(first), Last: when(last), Generation: generation, HasSYN: hasSYN}
	}
	for name, c := range map[string]struct {
		rows     string
		sessions []Session
		want     string
		unmet    uint64
	}{
		"cut by the exporter":        {forth + "100,120,a\n" + forth + "221,9,a", []Session{part(0, true, 100, 230)}, "a", 0},
		"cut and labelled anew":      {forth + "100,120,a\n" + forth + "221,9,b", []Session{part(0, true, 100, 230)}, "conflict", 0},
		"labelled only later":        {forth + "221,9,b", []Session{part(0, true, 100, 230)}, "conflict", 0},
		"cut by us":                  {forth + "100,200,a", []Session{part(0, true, 100, 220), part(1, false, 221, 300)}, "a,a", 0},
		"a reversed appendix":        {back + "100,0,b\n" + forth + "100,0,a", []Session{part(0, true, 100, 100.5)}, "a", 0},
		"only reversed":              {back + "100,0,b", []Session{part(0, true, 100, 100.5)}, "b", 0},
		"ports used again":           {forth + "100,60,a\n" + forth + "150,1,b\n" + forth + "900,1,c", []Session{part(0, true, 100, 101), part(1, true, 150, 151), part(2, true, 800, 801)}, "a,b,", 1},
		"equal rows":                 {forth + "100,1,a\n" + forth + "100,1,a\n" + forth + "100,2,b", []Session{part(0, true, 100, 101)}, "conflict", 0},
		"a start that was rounded":   {forth + "101,0,a", []Session{part(0, true, 100.75, 100.875)}, "a", 0},
		"an exact start":             {forth + "101.001,0,a", []Session{part(0, true, 100.75, 100.875)}, "", 1},
		"no end":                     {forth + "100,-,a", []Session{part(0, true, 100, 220), part(0, true, 102, 220), part(1, false, 900, 901), part(2, true, 902, 903), part(3, false, 904, 905)}, "a,a,a,,", 0},
		"no end, in the next input":  {forth + "100,-,a", []Session{part(0, false, 200, 220)}, "a", 0},
		"no port":                    {"10.0.0.7,-,192.0.2.1,80,,100,9,b\n" + forth + "100,1,a", []Session{part(0, true, 100, 101), part(1, true, 105, 106)}, "a,b", 0},
		"a last rule for the others": {back + "100,1,a\n,,,,,,,rest", []Session{part(0, true, 100, 101), part(1, true, 105, 106)}, "a,rest", 0},
	} {
		table, _, err := read(t, head+c.rows, Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var labels []string
		for _, s := range c.sessions {
			labels = append(labels, table.labelOf(s))
		}
		if got, unmet := strings.Join(labels, ","), table.Tally().Unmet(); got != c.want || unmet != c.unmet {
			t.Errorf("%s: the labels are %s with %d rows unmet, want %s with %d", name, got, unmet, c.want, c.unmet)
		}
	}
}

func TestARuleForPortsFitsNoOtherProtocol(t *testing.T) {
	table, _, err := read(t, "proto,sport,dport,label\n,0-1023,,low\n,,0,zero\nicmp,3,,unreachable\n0,,,other\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	for protocol, want := range map[uint8]string{dissect.ICMP: "other", 47: "other", dissect.UDP: ""} {
		c := connection{from: netip.MustParseAddrPort("10.0.0.7:2000"), to: netip.MustParseAddrPort("10.0.0.8:2000"), protocol: protocol}
		if got := table.label(c.flow(), pcapio.Time{}); got != want {
			t.Errorf("protocol %d has the label %q, want %q", protocol, got, want)
		}
	}
}

func TestASignalEndsTheBuildingOfTheTree(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	l := newLoader(Options{})
	if err := l.read(ctx, strings.NewReader("dport,label\n80,a"), "truth.csv"); err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := l.finish(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
