package splittest

import (
	"reflect"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
)

// RandomJob draws a small capture, a group and a size of batch.
func RandomJob(t *rapid.T) Job {
	packets := testcap.Random(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 80).Draw(t, "packets"), 8)
	format := testcap.Format{BigEndian: rapid.Bool().Draw(t, "big-endian")}
	write := format.Pcap
	if rapid.Bool().Draw(t, "pcapng") {
		write = format.Pcapng
	}
	return Job{
		Capture:    write(packets),
		Group:      rapid.SampledFrom([]string{"session", "flow", "host", "nosplit"}).Draw(t, "group"),
		BatchBytes: rapid.IntRange(1, 20_000).Draw(t, "batch"),
	}
}

// CheckBuckets fails the test unless the job, with one step, gives these buckets.
func CheckBuckets(t *rapid.T, job Job, s split.Step, want map[string][][]byte) {
	job.Steps = []split.Step{s}
	if got := job.Buckets(t); !reflect.DeepEqual(got, want) {
		t.Fatalf("buckets are\n%x, want\n%x", got, want)
	}
}
