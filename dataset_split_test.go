package capsplit_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// drawRotatedCaptures writes a few files of one capture, whose times tie and go back. Sessions
// pause, go on in later files from either end, and repeat each other's bytes.
func drawRotatedCaptures(t *testing.T, r *rapid.T) string {
	dir, now := t.TempDir(), testcap.Start
	sessions, payloads := rapid.IntRange(1, 60).Draw(r, "sessions"), rapid.IntRange(1, 200).Draw(r, "payloads")
	for file := range rapid.IntRange(1, 4).Draw(r, "files") {
		var packets []testcap.Packet
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 1<<20), 5, 60).Draw(r, "packets") {
			session := n % sessions
			from, to := fmt.Sprintf("10.0.0.%d:%d", session%11, 40000+session), fmt.Sprintf("10.1.0.%d:53", session%7)
			if n/64%3 == 0 {
				from, to = to, from
			}
			now = now.Add(time.Duration(n/256%4-1) * time.Second)
			packets = append(packets, testcap.Packet{Time: now, Frame: testcap.UDP(from, to, fmt.Append(nil, n/7%payloads))})
		}
		savePackets(t, filepath.Join(dir, fmt.Sprint("class", file%2), fmt.Sprint(file, ".pcap")), packets)
	}
	return dir
}

func drawSplit(r *rapid.T) (capsplit.Options, capsplit.DatasetOptions) {
	o := capsplit.Options{
		Recursive: true, Logger: slog.New(slog.DiscardHandler),
		Group: rapid.SampledFrom([]string{"session", "flow"}).Draw(r, "group"), Idle: rapid.SampledFrom([]time.Duration{0, 3 * time.Second}).Draw(r, "idle"),
		Merge: rapid.Bool().Draw(r, "merge"), Reorder: rapid.Bool().Draw(r, "reorder"), MinPackets: rapid.Uint64Range(0, 2).Draw(r, "packets"),
	}
	return o, capsplit.DatasetOptions{
		Split:       rapid.SampledFrom([]string{"60/20/20", "70/30", "50/50/0"}).Draw(r, "shares"),
		SplitBy:     rapid.SampledFrom([]string{"session", "client", "server", "file", "time"}).Draw(r, "unit"),
		MaxPerClass: rapid.SampledFrom([]uint64{0, 15}).Draw(r, "sample"),
	}
}

func TestNoSplitLeaks(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		o, d := drawSplit(r)
		d.Model = "ustc"
		b := buildDataset(t, o, d, drawRotatedCaptures(t, r))
		splits := map[string]string{}
		unit := map[string]string{"client": "client", "server": "server", "file": "input"}[d.SplitBy]
		rank := map[string]int{"train": 1, "validation": 2, "test": 3}
		for i, row := range b.rows {
			keys := []string{string(b.x[i*784:][:784]), row["community_id"]}
			if unit != "" {
				keys = append(keys, row[unit])
			}
			for _, key := range keys {
				if earlier, ok := splits[key]; ok && earlier != row["split"] {
					r.Fatalf("%.30q is in %s and in %s", key, earlier, row["split"])
				}
				splits[key] = row["split"]
			}
			for _, other := range b.rows {
				if d.SplitBy == "time" && row["label"] == other["label"] && rank[row["split"]] < rank[other["split"]] && row["first"] > other["first"] {
					r.Fatalf("%v is later than %v", row, other)
				}
			}
		}
	})
}

func TestAnyShardsJoinToOneRun(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		dir, shards := drawRotatedCaptures(t, r), t.TempDir()
		o, d := drawSplit(r)
		whole, join := d, d
		whole.Model, join.Join = "ustc", true
		want := buildDataset(t, o, whole, dir)
		o.Shards = rapid.Uint64Range(1, 5).Draw(r, "shards")
		for o.Shard = range o.Shards {
			if _, err := capsplit.Files(dir).Dataset(t.Context(), shards, capsplit.DatasetOptions{Model: "ustc"}, o); err != nil {
				r.Fatal(err)
			}
		}
		got := buildDataset(t, capsplit.Options{}, join, shards)
		if !got.equals(&want) || fmt.Sprint(got.summary.Dataset.LeftOut) != fmt.Sprint(want.summary.Dataset.LeftOut) {
			r.Fatalf("the join has\n%v\n%v\nand one run\n%v\n%v", got.rows, got.summary.Dataset.LeftOut, want.rows, want.summary.Dataset.LeftOut)
		}
	})
}

// queries writes a session for each payload, a minute apart from this minute on.
func queries(t *testing.T, path string, minute int, payloads ...string) {
	var packets []testcap.Packet
	for i, payload := range payloads {
		client := fmt.Sprintf("10.0.0.1:%d", 40000+minute+i)
		packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(minute+i) * time.Minute), Frame: testcap.UDP(client, "10.0.0.2:53", []byte(payload))})
	}
	savePackets(t, path, packets)
}

func TestHardSplitsServeEveryClass(t *testing.T) {
	for name, c := range map[string]struct {
		unit, shares string
		// files has a letter for each session's payload. File i has the class i%classes.
		files   []string
		classes int
		want    string
	}{
		"two large groups of twins": {"session", "80/20", []string{"aaaaaabbbbb"}, 1, "map[0:6] map[0:5] 0"},
		"a twin in every file":      {"file", "50/50", []string{"abcde", "afghi"}, 1, "map[0:5] map[0:4] 1"},
		"twins that files can keep": {"file", "50/50", []string{"ab", "ac", "de", "df"}, 1, "map[0:4] map[0:4] 0"},
		"classes one after another": {"time", "60/40", []string{"abcde", "fghij"}, 2, "map[0:3 1:3] map[0:2 1:2] 0"},
		"a twin after the cut":      {"time", "60/40", []string{"abcda"}, 1, "map[0:3] map[0:1] 1"},
		"only twins after the cut":  {"time", "60/40", []string{"abcdeaaaaa"}, 1, "map[0:3] map[0:2] 5"},
	} {
		dir := t.TempDir()
		for i, letters := range c.files {
			var payloads []string
			for _, letter := range letters {
				payloads = append(payloads, string(letter))
			}
			queries(t, filepath.Join(dir, fmt.Sprint(i%c.classes), fmt.Sprint(i, ".pcap")), 100*i, payloads...)
		}
		d := buildDataset(t, capsplit.Options{Recursive: true}, capsplit.DatasetOptions{Model: "ustc", Split: c.shares, SplitBy: c.unit}, dir).summary.Dataset
		if got := fmt.Sprint(d.RowsBySplit["train"], d.RowsBySplit["test"], d.LeftOut["leaking"]); got != c.want {
			t.Errorf("%s: the training, test and leaking rows are %s, want %s", name, got, c.want)
		}
	}
}
