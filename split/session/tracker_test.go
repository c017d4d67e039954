package session_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// A sighting is a mark without what depends on shards.
type sighting struct {
	packet            uint64
	key               session.Key
	number, id        uint32
	began, fromServer bool
}

func track(t splittest.T, job splittest.Job, o session.Options) (tracker *session.Tracker, seen []sighting) {
	tracker = session.New(o)
	job.Steps = []split.Step{tracker}
	job.Run(t, splittest.Watch(func(w *session.Batch) {
		for _, m := range tracker.Marks(w) {
			seen = append(seen, sighting{w.Number(int(m.Packet)), w.Entries[m.Entry].Key, m.Number, m.ID, m.Began, m.FromServer})
		}
	}))
	return tracker, seen
}

func drawJob(t *rapid.T) splittest.Job {
	packets := testcap.Random(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{1, 20, 50, 50, 1200}).Draw(t, "packets"), rapid.IntRange(1, 900).Draw(t, "sessions"))
	for i := range packets {
		if i%7 == 3 { // which has an ID and no bucket
			packets[i].Frame = testcap.ICMP("10.9.0.1", fmt.Sprint("10.9.0.", i%5), 8, 0, nil)
		}
	}
	return splittest.Job{Capture: testcap.Pcap(packets), BatchBytes: rapid.IntRange(2000, 50_000).Draw(t, "batch")}
}

func TestMarksEqualAMap(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job := drawJob(t)
		var want []sighting
		ids, numbers, clients := map[dissect.Flow]uint32{}, map[session.Key]uint32{}, map[session.Key]dissect.Flow{}
		job.Run(t, splittest.Watch(func(w *session.Batch) {
			for i := range w.Packets {
				if _, known := ids[w.Layers[i].Flow.Session()]; !known {
					ids[w.Layers[i].Flow.Session()] = uint32(len(ids))
				}
			}
			for _, entry := range w.Entries {
				layers := &w.Layers[entry.Index]
				_, known := numbers[entry.Key]
				if !known {
					numbers[entry.Key], clients[entry.Key] = uint32(len(numbers)), layers.Flow
					if !session.SenderIsClient(layers) {
						clients[entry.Key] = session.Opposite(layers.Flow)
					}
				}
				want = append(want, sighting{w.Number(int(entry.Index)), entry.Key, numbers[entry.Key], ids[entry.Key.Flow], !known, layers.Flow != clients[entry.Key]})
			}
		}))
		tracker, got := track(t, job, session.Options{IDs: true, Threads: rapid.IntRange(1, 32).Draw(t, "shards")})
		if !slices.Equal(got, want) || tracker.Len() != len(numbers) {
			t.Fatalf("the marks of %d sessions differ from a map's", len(numbers))
		}
		for key, number := range numbers {
			if ref, found := tracker.Find(&key); !found || ref != tracker.At(number) || tracker.Key(ref) != key || tracker.Flow(ref) != clients[key] || tracker.ID(ref) != ids[key.Flow] {
				t.Fatalf("session %d is not found as it was marked", number)
			}
		}
	})
}

func TestKeylessMarksEqualThoseOfEntries(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job, threads := drawJob(t), rapid.IntRange(1, 32).Draw(t, "shards")
		keyed, keyless := session.New(session.Options{Threads: threads}), session.New(session.Options{Threads: threads, Keyless: true})
		assign := group.Sessions().Assigner()
		job.Run(t, splittest.Watch(func(w *session.Batch) {
			bare := session.Batch{Batch: w.Batch, Layers: w.Layers}
			keyless.Apply(&bare)
			entered := session.Batch{Batch: w.Batch, Layers: w.Layers, Selected: w.Selected}
			assign(&entered)
			keyed.Apply(&entered)
			if len(keyless.Marks(&bare)) != len(w.Packets) || !slices.Equal(keyless.Marks(&bare), keyed.Marks(&entered)) {
				t.Error("the marks differ")
			}
		}))
		for number, ref := range keyed.All() {
			if keyless.Flow(keyless.At(number)) != keyed.Flow(ref) {
				t.Fatalf("session %d has another flow", number)
			}
		}
	})
}

func TestShardsAndBatchesMakeNoDifference(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job := drawJob(t)
		job.Group = rapid.SampledFrom([]string{"session", "flow", "host"}).Draw(t, "group")
		o := session.Options{
			Threads: 1, Cuts: session.Cuts{Reuse: rapid.Bool().Draw(t, "reuse"), Idle: time.Duration(rapid.IntRange(0, 50).Draw(t, "idle")) * time.Millisecond},
			First: session.Size{Packets: rapid.Uint64Range(0, 4).Draw(t, "first")},
		}
		_, want := track(t, splittest.Job{Capture: job.Capture, Group: job.Group}, o)
		o.Threads = rapid.IntRange(2, 32).Draw(t, "shards")
		if _, got := track(t, job, o); !slices.Equal(got, want) {
			t.Fatal("the marks differ from those of one shard")
		}
	})
}

func TestStatisticsEqualTsharks(t *testing.T) {
	capture := testcap.Pcap(testcap.Sample())
	path := filepath.Join(t.TempDir(), "sample.pcap")
	if err := os.WriteFile(path, capture, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testcap.Tool(t, "tshark"), "-nr", path, "-Ytcp", "-Tfields", "-etcp.srcport", "-etcp.dstport", "-eframe.len", "-eframe.time_relative").Output()
	if err != nil {
		t.Fatal(err)
	}
	sizes, times := map[string][]float64{}, map[string][]float64{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		size, _ := strconv.ParseFloat(fields[2], 64)
		when, _ := strconv.ParseFloat(fields[3], 64)
		ports := fields[0] + ">" + fields[1]
		sizes[ports], times[ports] = append(sizes[ports], size), append(times[ports], when)
	}
	tracker := session.New(session.Options{Threads: 3})
	analysis := session.NewAnalysis(tracker)
	statisticians := session.Attach(analysis, func() *session.StatisticsAnalyser { return new(session.StatisticsAnalyser) })
	splittest.Job{Capture: capture, Steps: []split.Step{tracker, analysis}}.Run(t)
	for _, ref := range tracker.All() {
		flow := tracker.Flow(ref)
		for side, f := range []dissect.Flow{flow, session.Opposite(flow)} {
			if ports := fmt.Sprint(f.SrcPort, ">", f.DstPort); f.Protocol == dissect.TCP {
				var gaps []float64
				for i, when := range times[ports][1:] {
					gaps = append(gaps, when-times[ports][i])
				}
				sent := statisticians[ref.Shard].At(ref.Row).Sent[side]
				checkSample(t, ports+" sizes", sent.Sizes, sizes[ports])
				checkSample(t, ports+" gaps", sent.Gaps, gaps)
				delete(sizes, ports)
			}
		}
	}
	if len(sizes) > 0 {
		t.Errorf("tshark has more directions: %v", sizes)
	}
}

func checkSample(t *testing.T, name string, got session.Sample, values []float64) {
	t.Helper()
	var mean, variance float64
	for _, value := range values {
		mean += value / float64(len(values))
	}
	for _, value := range values {
		variance += (value - mean) * (value - mean) / float64(len(values))
	}
	have, want := []float64{got.Min, got.Mean, got.Deviation(), got.Max}, []float64{slices.Min(values), mean, math.Sqrt(variance), slices.Max(values)}
	if !slices.EqualFunc(have, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("%s: got %v, want %v", name, have, want)
	}
}

func BenchmarkTracker(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*session.Batch) { return session.New(session.Options{Threads: 1}).Apply })
}
