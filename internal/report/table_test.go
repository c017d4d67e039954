package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

func webRow(name string) Row {
	return Row{Session: web, Names: &names.Names{App: names.HTTP, List: []string{name}}}
}

func TestATableGivesWayInANarrowTerminal(t *testing.T) {
	const name = "a-rather-long-label.of-a-service.example.com"
	for _, c := range []struct {
		shape           Shape
		choice, heading string
		has             string
	}{
		{Shape{}, "", "id proto client server first duration packets bytes app name", name},
		{Shape{Width: 120}, "", "id proto client server first duration bytes app name", "a-rathe…ice.example.com"},
		{Shape{Width: 80}, "", "id client server bytes app name", "128.232.110.120:34855"},
		{Shape{Width: 80, SortedBy: "packets"}, "", "id client server packets app name", "…"},
		{Shape{Width: 80}, "+duration", "id client server duration app name", "…"},
		{Shape{Width: 100, Unnumbered: true}, "", "community_id client server app name", "1:LQU9qZlK+B5F3KDmev6m5PMibrg="},
		{Shape{Width: 100, Buckets: true}, "", "proto client server bytes app name", "TCP"},
		{Shape{Width: 20}, "", "id proto client server first duration packets bytes app name", name},
		{Shape{Width: 30}, "first,last,name", "first last name", name},
	} {
		heading, row, _ := strings.Cut(render(layoutOf(c.shape, c.choice), webRow(name)), "\n")
		if strings.Join(strings.Fields(heading), " ") != c.heading || !strings.Contains(row, c.has) {
			t.Errorf("%+v with %q:\n%s\n%s", c.shape, c.choice, heading, row)
		}
	}
}

func TestEveryLineFitsAndEveryCutShows(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		width := rapid.IntRange(60, 200).Draw(t, "width")
		last := webRow(rapid.StringOfN(rapid.RuneFrom([]rune("a.例é")), 1, 90, -1).Draw(t, "name"))
		last.ID = rapid.Uint64Range(0, 1e9).Draw(t, "id")
		if rapid.Bool().Draw(t, "IPv6") {
			last.Flow.Version, last.Flow.Src = 6, dissect.Addr([]byte("0123456789abcdef"))
		}
		// The last row may come after the widths were first chosen.
		rows := append(slices.Repeat([]Row{webRow("a")}, rapid.SampledFrom([]int{0, 1, rowsPerGroup}).Draw(t, "before")), last)
		lines := strings.Split(strings.TrimSpace(render(layoutOf(Shape{Width: width}, ""), rows...)), "\n")
		for _, line := range lines {
			if runewidth.StringWidth(line) > width {
				t.Fatalf("too wide: %s", line)
			}
		}
		whole := strings.Fields(render(layoutOf(Shape{}, ""), last))
		for i, cell := range strings.Fields(lines[len(lines)-1]) {
			if !slices.Contains(whole, cell) && (i == 0 || !strings.Contains(cell, "…")) {
				t.Fatalf("%q is neither whole nor marked", cell)
			}
		}
	})
}
