package archive

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

func question(client int, name string) []byte {
	message := []byte{0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0}
	for label := range strings.SplitSeq(name, ".") {
		message = append(append(message, byte(len(label))), label...)
	}
	return testcap.UDP(fmt.Sprintf("10.0.0.1:%d", 10000+client), "10.0.0.2:53", append(message, 0, 0, 1, 0, 1))
}

var allNames = names.Keep{All: true}

func namesByScan(t *testing.T, capture []byte) (all []names.Names) {
	tracker := session.New(session.Options{})
	analysis := session.NewAnalysis(tracker)
	found := names.Attach(t.Context(), analysis, names.AnalyserOptions{Keep: allNames})
	reader := must(pcapio.NewReader(t.Context(), pipe(capture), pcapio.ReadOptions{}))(t)
	defer reader.Close()
	must(split.Run(t.Context(), reader, split.Options{Steps: []split.Step{tracker, analysis}}))(t)
	for _, ref := range tracker.All() {
		all = append(all, found.Of(ref))
	}
	return all
}

// The capture has racks with and without names, and a session with pages of them.
func TestTheIndexHasTheNamesOfAScan(t *testing.T) {
	t.Parallel()
	var frames [][]byte
	for client := range 13_000 {
		if client%3 == 0 || client/4096 == 1 {
			frames = append(frames, testcap.UDP(fmt.Sprintf("10.0.0.1:%d", 10000+client), "10.0.0.2:9", nil))
		} else {
			frames = append(frames, question(client, fmt.Sprintf("host%d.rack%d.example", client%700, client/4096)))
		}
	}
	for i := range 17_000 {
		frames = append(frames, question(4000, fmt.Sprintf("n%d.talker.test", i)))
	}
	capture := testcap.Pcap(testcap.Packets(frames...))
	want := namesByScan(t, capture)
	for _, path := range []string{save(t, "a.capz", store(t, capture, Options{})), indexed(t, capture, SidecarOptions{sizes: tiny})} {
		in := input(t, path)
		ix := must(OpenIndexIn(t.Context(), in, ""))(t)
		checkNamesByID(t, ix, want)
		for _, domain := range []string{"example", "rack3.example", "host5.rack2.example", "n16999.talker.test", "nowhere"} {
			asked := 0
			under := func(n *names.Names) bool {
				asked++
				return slices.ContainsFunc(n.List, func(name string) bool { return strings.HasSuffix("."+name, "."+domain) })
			}
			got := must(ix.Named([]string{domain}, nil, true, allNames, under))(t)
			if domain == "rack3.example" && strings.HasSuffix(path, "capz") && asked > 4096 {
				t.Errorf("%d sessions were looked at for one rack", asked)
			}
			var ids []uint64
			for id := range want {
				if under(&want[id]) {
					ids = append(ids, uint64(id))
				}
			}
			if !slices.Equal(got, ids) || !slices.Equal(must(ix.Named(nil, nil, false, allNames, under))(t), ids) {
				t.Errorf("%s: %s has %d sessions, want %d", path, domain, len(got), len(ids))
			}
		}
		check(t, ix.Close())
		check(t, in.Close())
	}
}

func checkNamesByID(t *testing.T, ix *Index, want []names.Names) {
	t.Helper()
	for _, step := range []int{1, 1999} {
		reader := ix.Names(allNames)
		for id := 0; id < len(want); id += step {
			if got := must(reader.Of(uint64(id)))(t); !ix.HasNames() || !reflect.DeepEqual(got, want[id]) {
				t.Fatalf("session %d has %.80s, want %.80s", id, fmt.Sprint(got), fmt.Sprint(want[id]))
			}
		}
	}
}
