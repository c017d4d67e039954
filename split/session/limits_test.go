package session_test

import (
	"bytes"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

func totalBytes(frames [][]byte) uint64 { return uint64(len(bytes.Join(frames, nil))) }

func TestFirstKeepsTheStartOfEachBucket(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job := splittest.RandomJob(t)
		first := session.Size{Packets: rapid.Uint64Range(0, 6).Draw(t, "first packets"), Bytes: rapid.Uint64Range(0, 3000).Draw(t, "first bytes")}
		want := job.Buckets(t)
		for name, frames := range want {
			for first.Packets > 0 && uint64(len(frames)) > first.Packets || first.Bytes > 0 && totalBytes(frames[:len(frames)-1]) >= first.Bytes {
				frames = frames[:len(frames)-1]
			}
			want[name] = frames
		}
		splittest.CheckBuckets(t, job, session.New(session.Options{First: first}), want)
	})
}

// measured returns a tracker that has seen the job once, and now keeps only the buckets of at least this size.
func measured(t splittest.T, job splittest.Job, least session.Size) *session.Tracker {
	tracker := session.New(session.Options{})
	tracker.Measure()
	job.Steps = []split.Step{tracker}
	job.Run(t)
	tracker.Rewind(func(_ session.Ref, size session.Size) bool {
		return size.Packets >= least.Packets && size.Bytes >= least.Bytes
	})
	return tracker
}

func TestRewindDropsSmallBuckets(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job := splittest.RandomJob(t)
		least := session.Size{Packets: rapid.Uint64Range(0, 8).Draw(t, "min packets"), Bytes: rapid.Uint64Range(0, 3000).Draw(t, "min bytes")}
		want := job.Buckets(t)
		maps.DeleteFunc(want, func(_ string, frames [][]byte) bool {
			return uint64(len(frames)) < least.Packets || totalBytes(frames) < least.Bytes
		})
		splittest.CheckBuckets(t, job, measured(t, job, least), want)
	})
}

func TestMeasureCountsLengthsOnTheWire(t *testing.T) {
	packets := testcap.Packets(testcap.UDP(client, server, nil))
	packets[0].WireLength = 1000
	for minimum, want := range map[uint64]int{1000: 1, 1001: 0} {
		job := splittest.Job{Capture: testcap.Pcap(packets)}
		job.Steps = []split.Step{measured(t, job, session.Size{Bytes: minimum})}
		if got := len(job.Buckets(t)); got != want {
			t.Errorf("at least %d bytes: %d buckets, want %d", minimum, got, want)
		}
	}
}

func BenchmarkFirst(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*session.Batch) {
		return session.New(session.Options{First: session.Size{Packets: 10, Bytes: 4000}, Threads: 1}).Apply
	})
}
