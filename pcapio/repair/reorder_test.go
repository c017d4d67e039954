package repair

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

func again(t testing.TB, data []byte) func(context.Context) (pcapio.Source, error) {
	return func(context.Context) (pcapio.Source, error) { return sourceOf(t, data, 0), nil }
}

func TestReorderIsAStableSortInEveryWay(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		var data []byte
		var want []testcap.Packet
		for range rapid.IntRange(1, 3).Draw(r, "joined") {
			kind := rapid.IntRange(0, 15).Draw(r, "kind")
			f := testcap.Format{BigEndian: kind&1 != 0, Nanos: kind&2 != 0, LinkTypes: []uint16{uint16(1 + kind&4)}}
			packets := at(rapid.SliceOfN(rapid.Int64Range(1, 30), 0, 300).Draw(r, "seconds")...)
			piece := [][]byte{f.Pcap(packets), slices.Concat(f.Pcapng(packets), names(f, "host"), statistics(f, 0, 1))}[kind>>3]
			data, want = append(data, piece...), append(want, testcap.Read(t, piece).Packets...)
		}
		slices.SortStableFunc(want, byTime)
		first := drain(t.Context(), t, Reorder(sourceOf(t, data, 0), ReorderOptions{}))
		expectPackets(t, first.packets, want)
		expectPackets(t, testcap.Read(t, first.bytes).Packets, want)
		memory := rapid.SampledFrom([]int{1, 100, 5000}).Draw(r, "memory")
		for _, o := range []ReorderOptions{{MemoryBytes: memory}, {MemoryBytes: memory, Again: again(t, data)}, {MemoryBytes: memory, Hold: time.Hour}} {
			if got := drain(t.Context(), t, Reorder(sourceOf(t, data, 100), o)); got.err != nil || !bytes.Equal(got.bytes, first.bytes) {
				r.Fatalf("%+v gave other bytes, %v", o, got.err)
			}
		}
	})
}

func TestReorderSortsMoreThanFitsInMemory(t *testing.T) {
	packets := testcap.Random(1, 20_000, 5)
	want := testcap.Pcap(packets)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(packets), func(i, j int) { packets[i], packets[j] = packets[j], packets[i] })
	if got := drain(t.Context(), t, Reorder(sourceOf(t, testcap.Pcap(packets), 0), ReorderOptions{MemoryBytes: 10_000})); !bytes.Equal(got.bytes, want) {
		t.Errorf("%d packets, %v", len(got.packets), got.err)
	}
}

func TestReorderSaysWhenItHasNoTemporaryFile(t *testing.T) {
	data := testcap.Pcap(testcap.Random(1, 20_000, 5))
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, "/no/such/directory")
	}
	if got := drain(t.Context(), t, Reorder(sourceOf(t, data, 0), ReorderOptions{MemoryBytes: 1 << 19})); got.err == nil || !strings.Contains(got.err.Error(), "--reorder needs a temporary file") {
		t.Error(got.err)
	}
}

func TestReorderReportsACutAfterThePacketsBeforeIt(t *testing.T) {
	data := testcap.Pcap(at(3, 1, 2, 4))
	data = data[:len(data)-1]
	got := drain(t.Context(), t, Reorder(sourceOf(t, data, 0), ReorderOptions{Again: again(t, data)}))
	if _, cut := errors.AsType[*pcapio.CutError](got.err); !cut || len(got.packets) != 3 || !slices.IsSortedFunc(got.packets, byTime) {
		t.Errorf("%+v, %v", got.packets, got.err)
	}
}

func TestReorderNoticesAnInputThatChanges(t *testing.T) {
	for _, second := range [][]int64{{3, 1}, {3, 1, 5}, {3, 1, 2, 4}} {
		got := drain(t.Context(), t, Reorder(sourceOf(t, testcap.Pcap(at(3, 1, 2)), 0), ReorderOptions{Again: again(t, testcap.Pcap(at(second...)))}))
		if !errors.Is(got.err, errChanged) {
			t.Errorf("%v: %v", second, got.err)
		}
	}
}

func TestReorderHoldsAStreamAndCountsLatePackets(t *testing.T) {
	var w warnings
	ctx := notice.With(t.Context(), &w)
	source, more := liveSource(t, testcap.Pcap(at(5, 3, 4)))
	sorted := Reorder(source, ReorderOptions{Hold: 200 * time.Millisecond})
	var got reading
	got.untilPause(ctx, t, sorted)
	if len(got.packets) != 3 {
		t.Fatalf("%d packets came while the stream was open", len(got.packets))
	}
	go func() {
		_, _ = more.Write(testcap.Pcap(at(7, 2, 1, 6))[24:])
		more.Close()
	}()
	for batch := new(pcapio.Batch); sorted.Next(ctx, batch) == nil; batch.Release() {
		got.keep(batch)
	}
	var seconds []int64
	for _, p := range got.packets {
		seconds = append(seconds, p.Time.Unix())
	}
	if !slices.Equal(seconds, []int64{3, 4, 5, 1, 2, 6, 7}) || sorted.Late() != 2 || len(w.heard) != 1 || !strings.Contains(w.heard[0], "2 packets") || sorted.Close() != nil {
		t.Errorf("%v, %d late, %q", seconds, sorted.Late(), w.heard)
	}
}

func TestReorderPassesOnAStreamThatIsInterrupted(t *testing.T) {
	source, _ := liveSource(t, testcap.Pcap(at(5, 3, 4)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := drain(ctx, t, Reorder(source, ReorderOptions{Hold: time.Hour})); len(got.packets) != 3 || !errors.Is(got.err, context.Canceled) {
		t.Errorf("%d packets, %v", len(got.packets), got.err)
	}
}

func TestPacketsKeepTheirInput(t *testing.T) {
	first, second := at(9, 1, 1, 5), at(2, 8, 3)
	first[2] = first[1]
	merged, err := Merge(t.Context(), new(folder).inputs(testcap.Pcap(first), testcap.Pcap(second)), 8)
	if err != nil {
		t.Fatal(err)
	}
	got := drain(t.Context(), t, Dedup(Reorder(merged, ReorderOptions{MemoryBytes: 100}), DefaultWindow, dissect.TunnelDefault))
	if !slices.Equal(got.inputs, []int{0, 1, 1, 0, 1, 0}) {
		t.Error(got.inputs)
	}
}
