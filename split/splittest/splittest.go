// Package splittest runs the pipeline over captures in memory, for the tests
// and benchmarks of steps and sinks. What it returns belongs to the caller. Its API
// is not promised to last.
package splittest

import (
	"bytes"
	"context"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// T is what testing.T and rapid.T have in common.
type T interface {
	Helper()
	Fatal(args ...any)
}

// A Job is one run.
type Job struct {
	Capture []byte
	// Group is spelled as on the command line; empty means "session".
	Group string
	// BatchBytes is the size of a batch; 0 means the default.
	BatchBytes int
	Steps      []split.Step
}

// Watch is a function as a sink. It is called with each batch.
type Watch func(*session.Batch)

// Write calls w.
func (w Watch) Write(batch *session.Batch) error { w(batch); return nil }

// Flush does nothing.
func (Watch) Flush() error { return nil }

// Finish does nothing.
func (Watch) Finish() error { return nil }

// Run fails the test if the job fails.
func (j Job) Run(t T, sinks ...split.Sink) {
	t.Helper()
	if err := j.Try(t, sinks...); err != nil {
		t.Fatal(err)
	}
}

// Try returns the pipeline's error.
func (j Job) Try(t T, sinks ...split.Sink) error {
	t.Helper()
	ctx := context.Background()
	input := pcapio.NewInput("test", bytes.NewReader(j.Capture))
	source, err := pcapio.NewReader(ctx, input, pcapio.ReadOptions{BatchBytes: j.BatchBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	_, err = split.Run(ctx, source, split.Options{Group: j.group(t), Steps: j.Steps}, sinks...)
	return err
}

func (j Job) group(t T) *group.Group {
	t.Helper()
	if j.Group == "" {
		j.Group = "session"
	}
	g, err := group.Parse(j.Group, group.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Buckets runs the job and returns the frames of each bucket, by name.
func (j Job) Buckets(t T) map[string][][]byte {
	t.Helper()
	g, buckets := j.group(t), map[string][][]byte{}
	j.Run(t, Watch(func(batch *session.Batch) {
		for _, entry := range batch.Entries {
			name := string(g.AppendName(nil, &entry.Key))
			if entry.Hash != entry.Key.Hash() {
				name += " with a stale hash"
			}
			buckets[name] = append(buckets[name], bytes.Clone(batch.Packets[entry.Index].Frame()))
		}
	}))
	return buckets
}

// Benchmark times the function that start returns, over the batches of a seeded
// capture with thousands of sessions. The function may change its batch.
func Benchmark(b *testing.B, groupName string, start func() func(*session.Batch)) {
	const packets, sessions = 100_000, 5000
	var batches []*session.Batch
	job := Job{Capture: testcap.Pcap(testcap.Random(1, packets, sessions)), Group: groupName}
	job.Run(b, Watch(func(batch *session.Batch) {
		kept := new(session.Batch)
		copyBatch(kept, batch)
		for i := range kept.Packets {
			kept.Packets[i].Record = bytes.Clone(kept.Packets[i].Record)
		}
		batches = append(batches, kept)
	}))

	var scratch session.Batch
	b.ReportAllocs()
	for b.Loop() {
		process := start()
		for _, batch := range batches {
			b.StopTimer()
			copyBatch(&scratch, batch)
			b.StartTimer()
			process(&scratch)
			scratch.Release()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/packets, "ns/packet")
}

func copyBatch(to, from *session.Batch) {
	to.Packets = append(to.Packets[:0], from.Packets...)
	to.Layers = append(to.Layers[:0], from.Layers...)
	to.Selected = append(to.Selected[:0], from.Selected...)
	to.Entries = append(to.Entries[:0], from.Entries...)
}
