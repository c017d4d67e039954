package match

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

const client, server = "10.0.0.1:40000", "10.0.0.2:80"

// sessionMatches searches a capture of one session.
func sessionMatches(t splittest.T, expression string, frames ...[]byte) bool {
	pattern, err := RegexPattern(expression)
	if err != nil {
		t.Fatal(err)
	}
	tracker := session.New(session.Options{Threads: 2})
	analysis := session.NewAnalysis(tracker)
	found := AttachSearch(analysis, dissect.TunnelDefault, []Pattern{pattern})
	splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Steps: []split.Step{tracker, analysis}}.Run(t)
	return found.Has(tracker.At(0))
}

func TestFoundAcrossReorderedAndRepeatedPackets(t *testing.T) {
	data := []byte(strings.Repeat("-", 40) + "the needle in it" + strings.Repeat("-", 40))
	testcap.CheckProperty(t, func(t *rapid.T) {
		frames := slices.Concat(testcap.Segments(server, client, data, rapid.IntRange(3, 50).Draw(t, "size")),
			testcap.Segments(server, client, data, 45)[:1], testcap.Handshake(client, server)[:rapid.IntRange(0, 2).Draw(t, "handshake")])
		if rapid.Bool().Draw(t, "UDP") {
			frames = testcap.Fragment(testcap.UDP(client, server, data), 1, 8)
		}
		frames = rapid.Permutation(frames).Draw(t, "order")
		if !sessionMatches(t, "^-{40}the needle in it-{40}$", frames...) || sessionMatches(t, "needle.*needle", frames...) {
			t.Fatal("wrong answer")
		}
	})
}

func TestNoMatchSpansAHoleOrTwoDirectionsOrDatagrams(t *testing.T) {
	segments := testcap.Segments(client, server, []byte("nee???dle"), 3)
	for what, frames := range map[string][][]byte{
		"a hole":     {segments[0], segments[2]},
		"directions": {segments[0], testcap.Segments(server, client, []byte("dle"), 3)[0]},
		"datagrams":  {testcap.UDP(client, server, []byte("nee")), testcap.UDP(client, server, []byte("dle"))},
	} {
		if sessionMatches(t, "needle", frames...) || !sessionMatches(t, "dle", frames...) {
			t.Errorf("wrong answer across %s", what)
		}
	}
}
