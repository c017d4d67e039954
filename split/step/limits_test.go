package step_test

import (
	"bytes"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/property"
	"github.com/capsplit/capsplit/internal/splittest"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/step"
)

func totalBytes(frames [][]byte) uint64 { return uint64(len(bytes.Join(frames, nil))) }

func TestFirstKeepsTheStartOfEachBucket(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		job := splittest.RandomJob(t)
		first := &step.First{Packets: rapid.Uint64Range(0, 6).Draw(t, "first packets"), Bytes: rapid.Uint64Range(0, 3000).Draw(t, "first bytes")}
		want := job.Buckets(t)
		for name, frames := range want {
			for first.Packets > 0 && uint64(len(frames)) > first.Packets || first.Bytes > 0 && totalBytes(frames[:len(frames)-1]) >= first.Bytes {
				frames = frames[:len(frames)-1]
			}
			want[name] = frames
		}
		splittest.CheckBuckets(t, job, first, want)
	})
}

func TestCensusDropsSmallBuckets(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		job := splittest.RandomJob(t)
		census := &step.Census{MinPackets: rapid.Uint64Range(0, 8).Draw(t, "min packets"), MinBytes: rapid.Uint64Range(0, 3000).Draw(t, "min bytes")}
		job.Run(t, census)
		want := job.Buckets(t)
		if census.Buckets() != len(want) {
			t.Fatalf("counted %d buckets, want %d", census.Buckets(), len(want))
		}
		maps.DeleteFunc(want, func(_ string, frames [][]byte) bool {
			return uint64(len(frames)) < census.MinPackets || totalBytes(frames) < census.MinBytes
		})
		splittest.CheckBuckets(t, job, census, want)
	})
}

func TestCensusCountsLengthsOnTheWire(t *testing.T) {
	packets := testcap.Packets(testcap.UDP(client, server, nil))
	packets[0].WireLength = 1000
	for minimum, want := range map[uint64]int{1000: 1, 1001: 0} {
		job, census := splittest.Job{Capture: testcap.Pcap(packets)}, &step.Census{MinBytes: minimum}
		job.Run(t, census)
		job.Steps = []pipeline.Step{census}
		if got := len(job.Buckets(t)); got != want {
			t.Errorf("at least %d bytes: %d buckets, want %d", minimum, got, want)
		}
	}
}

func BenchmarkFirst(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*bucket.Window) { return (&step.First{Packets: 10, Bytes: 4000}).Apply })
}

func BenchmarkCensus(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*bucket.Window) {
		census := &step.Census{MinPackets: 2, MinBytes: 1000}
		return func(window *bucket.Window) {
			_ = census.Write(window)
			census.Apply(window)
		}
	})
}
