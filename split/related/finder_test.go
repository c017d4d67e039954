package related_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/related"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// find shows a finder a script in which the packets with a label are selected.
func find(t splittest.T, finder *related.Finder, s *testcap.Script, label string, batchBytes int) *related.Finder {
	selecting := split.StepFunc(func(b *session.Batch) {
		b.Selected = slices.DeleteFunc(b.Selected, func(i uint32) bool { return s.Labels[b.Number(int(i))] != label })
	})
	splittest.Job{Capture: testcap.Pcap(s.Packets), BatchBytes: batchBytes, Steps: []split.Step{selecting, finder}}.Run(t)
	return finder
}

// labelsIn returns the label of each packet that is in a set.
func labelsIn(t splittest.T, set *filter.SessionSet, s *testcap.Script) (labels []string) {
	splittest.Job{Capture: testcap.Pcap(s.Packets)}.Run(t, splittest.Watch(func(b *session.Batch) {
		for i := range b.Packets {
			if set.HasPacket(&b.Layers[i].Flow, &b.Packets[i]) {
				labels = append(labels, s.Labels[b.Number(i)])
			}
		}
	}))
	return labels
}

func TestParentsAndChildrenAreRelatedAndNothingElse(t *testing.T) {
	for _, c := range testcap.RelatedCases() {
		t.Run(c.Name, func(t *testing.T) {
			var s testcap.Script
			c.Play(&s)
			links := strings.Fields(c.Links)
			for _, label := range slices.Compact(slices.Sorted(slices.Values(s.Labels))) {
				want := slices.DeleteFunc(slices.Clone(s.Labels), func(other string) bool {
					return !slices.Contains(links, label+">"+other) && !slices.Contains(links, other+">"+label)
				})
				for _, batchBytes := range []int{1, 0} {
					finder := find(t, related.NewFinder(dissect.TunnelDefault), &s, label, batchBytes)
					if got := labelsIn(t, finder.Related(), &s); !slices.Equal(got, want) {
						t.Errorf("%s brings %q, want %q", label, got, want)
					}
				}
			}
		})
	}
}

func TestAnFTPFinderAgreesWithOneOfAllProtocols(t *testing.T) {
	for _, c := range testcap.RelatedCases() {
		var s testcap.Script
		c.Play(&s)
		got := find(t, related.NewFTPFinder(dissect.TunnelDefault), &s, "", 0).FTPSessions().Data.Flows()
		want := find(t, related.NewFinder(dissect.TunnelDefault), &s, "", 0).FTPSessions().Data.Flows()
		if !slices.Equal(got, want) || strings.HasPrefix(c.Name, "FTP") != (len(got) > 0) {
			t.Errorf("%s: found %v, want %v", c.Name, got, want)
		}
	}
}

func TestCommandsMayBeCutAnywhere(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		var s testcap.Script
		for rest := "USER a\r\nPASS b\r\nTYPE I\r\nPORT 10,0,0,7,19,136\r\nRETR c\r\n"; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			s.Send("control", "10.0.0.7:40000", "10.0.0.1:21", rest[:size])
			rest = rest[size:]
		}
		s.Connect("data", "10.0.0.1:20", "10.0.0.7:5000")
		finder := find(t, related.NewFinder(dissect.TunnelDefault), &s, "control", 0)
		if got := labelsIn(t, finder.Related(), &s); !slices.Equal(got, []string{"data", "data"}) {
			t.Fatalf("the control connection brings %q", got)
		}
	})
}

// FuzzFinder takes frames with a separator between them.
func FuzzFinder(f *testing.F) {
	separator := []byte("\xfe\xfe\xfe\xfe")
	for _, c := range testcap.RelatedCases() {
		var s testcap.Script
		c.Play(&s)
		var frames [][]byte
		for _, packet := range s.Packets {
			frames = append(frames, packet.Frame)
		}
		f.Add(bytes.Join(frames, separator))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s testcap.Script
		s.Add("all", bytes.Split(data[:min(len(data), 1<<16)], separator)...)
		finder := find(t, related.NewFinder(dissect.TunnelDefault), &s, "all", 0)
		finder.Scopes()
		linked := finder.Related()
		for _, flow := range finder.FTPSessions().Data.Flows() {
			if !linked.Has(&flow) {
				t.Errorf("%v is FTP's, but has no parent", flow)
			}
		}
	})
}
