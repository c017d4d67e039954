package match

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func setOf(t testing.TB, lists ...string) *Set {
	t.Helper()
	s := new(Set)
	for _, list := range lists {
		if _, err := s.Read(strings.NewReader(list)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestEachLineIsTalliedAsIfItStoodAlone(t *testing.T) {
	const event = `{"timestamp":"%d","src_ip":"10.0.0.1","dest_ip":"10.0.0.2"}`
	lines := []string{
		"example.com", "http://example.com/a", "http://example.com/b", "*.example.com", "w*.example.com", "a.example.com",
		"10.0.0.1", "10.0.0.1-10.0.0.2", "10.0.0.0/24", "10.0.0.2:443", "http://10.0.0.2/a", fmt.Sprintf(event, 1000), fmt.Sprintf(event, 1500),
	}
	testcap.CheckProperty(t, func(r *rapid.T) {
		list := rapid.SliceOfN(rapid.SampledFrom(lines), 1, 12).Draw(r, "list")
		all := setOf(t, strings.Join(list, "\n"))
		tally, want := all.NewTally(), make([]Hit, len(list))
		for range rapid.IntRange(1, 12).Draw(r, "sessions") {
			frame := testcap.TCP("10.0.0.1:40000", rapid.SampledFrom([]string{"10.0.0.2:443", "10.0.0.2:80", "192.0.2.1:80"}).Draw(r, "server"), testcap.Segment{})
			s := sessionOf(frame, rapid.SliceOfN(rapid.SampledFrom([]string{"a.example.com", "www.example.com", "10.0.0.2", "other.test"}), 0, 3).Draw(r, "names")...)
			first := rapid.Int64Range(900, 1600).Draw(r, "first")
			s.setSpan(first, first+100)
			var m Match
			if all.Test(s, &m) {
				tally.Add(&m, 3, s.Connections[0].Span)
			}
			for i, line := range list {
				if setOf(t, line).Test(s, &m) {
					want[i] = Hit{all.texts[i], Place{List: 1, Line: int32(i + 1)}, want[i].plus(Totals{1, 3, s.Connections[0].Span})}
				}
			}
		}
		want = slices.DeleteFunc(want, func(h Hit) bool { return h.Sessions == 0 })
		if got := tally.Hits(); !slices.Equal(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLinesOfOneHostShareAKey(t *testing.T) {
	var m Match
	s := setOf(t, strings.Repeat("https://www.example.com/page\n", 3000))
	if !s.Test(web, &m) || len(m.keys) != 1 || len(s.indicators(m.keys)) != 3000 {
		t.Errorf("%d keys stand for %d indicators", len(m.keys), len(s.indicators(m.keys)))
	}
}

func TestPlacesCountListsLinesAndItems(t *testing.T) {
	s := setOf(t, "# none\na.example", "\n\n[\"b.example\",\n\"c.example\"]\nd.example")
	const want = "[list 1 line 2 list 2 line 3 item 1 list 2 line 3 item 2 list 2 line 5]"
	if got := fmt.Sprint(s.places); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
