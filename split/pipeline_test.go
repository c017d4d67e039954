package split_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// counter counts packets by bucket, and fails its nth batch if failAt is set.
type counter struct {
	buckets          container.Table[session.Key, uint64]
	packets, batches uint64
	failAt           uint64
	finished         bool
	onWrite          func()
}

var errSink = errors.New("the sink failed")

func (c *counter) Write(w *session.Batch) error {
	c.batches++
	if c.batches == c.failAt {
		return errSink
	}
	for i := range w.Entries {
		id, _ := c.buckets.Insert(&w.Entries[i].Key, w.Entries[i].Hash)
		*c.buckets.Value(id)++
	}
	c.packets += uint64(len(w.Entries))
	if c.onWrite != nil {
		c.onWrite()
	}
	return nil
}

func (*counter) Flush() error { return nil }

func (c *counter) Finish() error {
	c.finished = true
	return nil
}

func TestAFailedSinkStopsTheRunAndConfirmsNothing(t *testing.T) {
	capture := testcap.Pcap(testcap.Random(1, 2000, 20))
	for _, serial := range []bool{false, true} {
		failing := &counter{failAt: 3}
		account, err := split.Run(t.Context(), openBytes(t, capture, 2000), split.Options{Serial: serial}, failing, &counter{})
		if !errors.Is(err, errSink) || failing.finished || failing.batches != 3 {
			t.Errorf("got %v after %d batches, finished %v", err, failing.batches, failing.finished)
		}
		if account.Written != 0 || account.Unconfirmed != account.Read || account.Read == 2000 {
			t.Errorf("the account is %+v", account)
		}
	}
}

func TestAFailedSinkDoesNotWaitForAQuietSource(t *testing.T) {
	from, to := io.Pipe()
	defer to.Close()
	go func() { _, _ = to.Write(testcap.Pcap(testcap.Random(1, 5, 2))) }()
	source, err := pcapio.NewReader(t.Context(), pcapio.NewInput("pipe", from), pcapio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if _, err := split.Run(t.Context(), source, split.Options{}, &counter{failAt: 1}); !errors.Is(err, errSink) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingDeliversAllThatWasRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	from, to := io.Pipe()
	defer to.Close()
	go func() { _, _ = to.Write(testcap.Pcap(testcap.Random(1, 500, 20))) }()
	source, err := pcapio.NewReader(ctx, pcapio.NewInput("pipe", from), pcapio.ReadOptions{BatchBytes: 1000})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	sink := &counter{onWrite: cancel}
	account, err := split.Run(ctx, source, split.Options{}, sink)
	if _, early := errors.AsType[*split.SourceError](err); !early || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation as a SourceError", err)
	}
	if !sink.finished || sink.packets != account.Read || account.Written != account.Read {
		t.Errorf("the sink has %d packets (finished: %v) of %+v", sink.packets, sink.finished, account)
	}
}

// countingSource counts the batches that are out at once.
type countingSource struct {
	pcapio.Source
	out  atomic.Int32
	most int32
}

func (l *countingSource) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := l.Source.Next(ctx, batch); err != nil {
		return err
	}
	release := batch.OnRelease
	if len(batch.Packets) > 0 {
		l.most = max(l.most, l.out.Add(1))
		batch.OnRelease = func() {
			l.out.Add(-1)
			if release != nil {
				release()
			}
		}
	}
	return nil
}

func TestOversizedRecordsGoThroughAlone(t *testing.T) {
	const count = 12
	capture := testcap.Pcap(testcap.Packets(slices.Repeat([][]byte{make([]byte, 2<<20)}, count)...))
	for _, failAt := range []uint64{0, count / 2} {
		source := &countingSource{Source: openBytes(t, capture, 0)}
		slow := &counter{failAt: failAt, onWrite: func() { time.Sleep(2 * time.Millisecond) }}
		_, err := split.Run(t.Context(), source, split.Options{Threads: 4}, slow, &counter{})
		if failAt == 0 && (err != nil || slow.packets != count) || failAt > 0 && !errors.Is(err, errSink) {
			t.Errorf("got %d packets and %v", slow.packets, err)
		}
		if source.most != 1 || source.out.Load() != 0 {
			t.Errorf("%d batches were out at once, and %d at the end", source.most, source.out.Load())
		}
	}
}

func TestDropsAreRunningTotals(t *testing.T) {
	var f testcap.Format
	statistics := func(drops uint32) []byte {
		const kind, interfaceDrops = 5, 5
		return f.Block(kind, f.Words(0, 0, 0), f.Option(interfaceDrops, f.Words(drops, 0)), f.Option(0, nil))
	}
	section := append(append(f.Pcapng(testcap.Random(1, 3, 1)), statistics(4)...), statistics(10)...)
	if _, account := name(t, append(section, section...), 0, split.Options{Group: group.Sessions()}); account.Dropped != 20 {
		t.Errorf("%d drops, want 10 for each of two sections", account.Dropped)
	}
}

// BenchmarkBucketTable hashes and finds the bucket of one packet among 50,000.
func BenchmarkBucketTable(b *testing.B) {
	keys := make([]session.Key, 50_000)
	var buckets container.Table[session.Key, uint64]
	for i := range keys {
		keys[i].Flow.SrcPort = uint16(i)
		buckets.Insert(&keys[i], keys[i].Hash())
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		key := &keys[i*7919%len(keys)]
		id, _ := buckets.Insert(key, key.Hash())
		*buckets.Value(id)++
	}
}
