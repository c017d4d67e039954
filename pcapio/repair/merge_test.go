package repair

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
)

// A folder offers captures in memory as files, and counts the memory of those
// that are open. Each holds 1 unless it is given a size.
type folder struct {
	salvage func(context.Context, pcapio.Hole)

	budget, batchBytes int
	sizes              []int
	held, peak, opened int
}

type file struct {
	pcapio.Source
	folder *folder
	size   int
}

func (file) Stream() bool  { return false }
func (f file) Memory() int { return f.size }

func (f file) Close() error {
	f.folder.held -= f.size
	return f.Source.Close()
}

func (f *folder) inputs(captures ...[]byte) (inputs []Opener) {
	for i, data := range captures {
		size := 1
		if i < len(f.sizes) {
			size = f.sizes[i]
		}
		inputs = append(inputs, func(ctx context.Context, _ Allowance) (pcapio.Source, error) {
			reading := pcapio.ExtendedOptions{ReadOptions: pcapio.ReadOptions{BatchBytes: 200 + f.batchBytes}, OnHole: f.salvage}
			reader, err := pcapio.NewExtendedReader(ctx, pcapio.NewInputBytes("test", data), reading)
			if err != nil {
				return nil, err
			}
			f.held += size
			f.peak, f.opened = max(f.peak, f.held), f.opened+1
			return file{reader, f, size}, nil
		})
	}
	return inputs
}

func (f *folder) merge(ctx context.Context, t testing.TB, captures ...[]byte) reading {
	t.Helper()
	merged, err := Merge(ctx, f.inputs(captures...), f.budget)
	if err != nil {
		t.Fatal(err)
	}
	got := drain(ctx, t, merged)
	if f.held != 0 {
		t.Errorf("inputs that hold %d were left open", f.held)
	}
	return got
}

func TestMergeIsAStableSortWithinItsBudget(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		var captures [][]byte
		var want []testcap.Packet
		files := folder{budget: rapid.IntRange(8, 60).Draw(r, "budget")}
		alike := rapid.Bool().Draw(r, "alike")
		for input := range rapid.IntRange(1, 24).Draw(r, "inputs") {
			var packets []testcap.Packet
			for i, second := range rapid.SliceOfN(rapid.Int64Range(1, 30), 0, 20).Draw(r, "seconds") {
				packets = append(packets, testcap.Packet{Time: time.Unix(second, 0), Frame: []byte{byte(input), byte(i)}})
			}
			slices.SortStableFunc(packets, byTime)
			data := testcap.Pcap(packets)
			if kind := rapid.IntRange(0, 15).Draw(r, "kind"); !alike {
				f := testcap.Format{BigEndian: kind&1 != 0, Nanos: kind&2 != 0, LinkTypes: []uint16{uint16(1 + kind&4)}}
				data = [][]byte{f.Pcap(packets), f.Pcapng(packets)}[kind>>3]
			}
			captures, want = append(captures, data), append(want, testcap.Read(t, data).Packets...)
			files.sizes = append(files.sizes, rapid.IntRange(1, 8).Draw(r, "size"))
		}
		slices.SortStableFunc(want, byTime)
		got := files.merge(t.Context(), t, captures...)
		if got.err != nil || files.peak > files.budget*3/2 || alike && !bytes.Equal(got.bytes, testcap.Pcap(want)) {
			r.Fatalf("the inputs held %d, %v", files.peak, got.err)
		}
		expectPackets(t, got.packets, want)
		expectPackets(t, got.packets, testcap.Read(t, got.bytes).Packets)
		for i, p := range got.packets {
			if got.inputs[i] != int(p.Frame[0]) {
				r.Fatalf("packet %d is said to be from input %d, and is from %d", i, got.inputs[i], p.Frame[0])
			}
		}
	})
}

func TestMergeOpensAFewInputsOnce(t *testing.T) {
	files := folder{budget: 8}
	if got := files.merge(t.Context(), t, testcap.Pcap(at(1, 3)), testcap.Pcapng(at(2, 4))); len(got.packets) != 4 || files.opened != 2 {
		t.Errorf("%d packets after %d openings", len(got.packets), files.opened)
	}
}

func TestMergeOpensRotatedFilesInTurn(t *testing.T) {
	packets := testcap.Random(1, 3000, 10)
	for _, encode := range []func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng} {
		var captures [][]byte
		for part := range slices.Chunk(packets, 3) {
			captures = append(captures, encode(part))
		}
		slices.Reverse(captures)
		files := folder{budget: 8}
		if got := files.merge(t.Context(), t, captures...); got.err != nil || files.peak != 1 || !bytes.Equal(got.bytes, encode(packets)) {
			t.Errorf("%d packets, with %d inputs open at once, %v", len(got.packets), files.peak, got.err)
		}
	}
}

func TestMergeAddsUpTheStatisticsOfAnyNumberOfFiles(t *testing.T) {
	const count = 20_000
	f := testcap.Format{LinkTypes: []uint16{1, 1, 1, 1}}
	var captures [][]byte
	for i := range int64(count) {
		// The first block counts from the file's start, so the second replaces it.
		data := slices.Concat(f.Pcapng(at(i)), statistics(f, 0, 1))
		for index := range uint32(4) {
			data = append(data, statistics(f, index, 2)...)
		}
		captures = append(captures, data)
	}
	got := (&folder{budget: 8}).merge(t.Context(), t, captures...)
	if blocks := testcap.Read(t, got.bytes).Blocks; got.err != nil || len(got.packets) != count || got.drops != 8*count || len(blocks) != 9 {
		t.Errorf("%d packets, %d drops and %d blocks, %v", len(got.packets), got.drops, len(blocks), got.err)
	}
}

func TestMergeKeepsTheOrderWithinAnInput(t *testing.T) {
	got := (&folder{budget: 8}).merge(t.Context(), t, testcap.Pcap(at(5, 1, 9)), testcap.Pcap(at(2, 6)))
	var seconds []int64
	for _, p := range got.packets {
		seconds = append(seconds, p.Time.Unix())
	}
	if !slices.Equal(seconds, []int64{2, 5, 1, 6, 9}) {
		t.Error(seconds)
	}
}

func TestMergePlacesBlocksWhateverIsReadWhen(t *testing.T) {
	f, p := little, func(second int64, index int) []byte {
		packet := at(second)[0]
		packet.Interface = index
		return little.PacketBlock(packet)
	}
	section, ethernet, raw := f.SectionBlock(), f.InterfaceBlock(testcap.Ethernet), f.InterfaceBlock(testcap.Raw)
	first := slices.Concat(section, raw, f.SecretsBlock("a\n"), p(5, 0), names(f, "late"), p(9, 0), statistics(f, 0, 7))
	second := slices.Concat(section, ethernet, names(f, "early"), p(1, 0), raw, p(6, 1))
	want := slices.Concat(section, raw, ethernet, f.SecretsBlock("a\n"), names(f, "early"),
		p(1, 1), raw, p(5, 0), names(f, "late"), p(6, 2), p(9, 0), statistics(f, 0, 7))
	for _, files := range []folder{{budget: 8}, {budget: 1}, {budget: 8, batchBytes: -199}, {budget: 1, batchBytes: 1 << 20}} {
		if got := files.merge(t.Context(), t, first, second); got.err != nil || !bytes.Equal(got.bytes, want) {
			t.Errorf("%+v: %+v, %v", files, testcap.Read(t, got.bytes).Blocks, got.err)
		}
	}
}

func TestMergeKeepsMetadataOfEitherByteOrder(t *testing.T) {
	rich := func(f testcap.Format, comment string) []byte {
		packets := at(1)
		packets[0].Comments = []string{"about a packet"}
		return slices.Concat(f.SectionBlock(f.Option(1, []byte(comment))), f.InterfaceBlock(1, f.Option(2, []byte("eth0"))),
			f.SecretsBlock(comment+"\n"), f.PacketBlock(packets[0]), names(f, "a name"), f.Block(0xbad, f.Words(32473), []byte("custom")), statistics(f, 0, 21))
	}
	got := (&folder{budget: 8}).merge(t.Context(), t, rich(little, "one"), rich(big, "two"))
	for text, count := range map[string]int{"\n\r\r\n": 1, "two": 2, "a name": 2, "about a packet": 2, "custom": 2, "eth0": 1, "counted": 1} {
		if got := bytes.Count(got.bytes, []byte(text)); got != count {
			t.Errorf("%q occurs %d times, want %d", text, got, count)
		}
	}
	if secrets := testcap.Read(t, got.bytes).Secrets; secrets != "one\ntwo\n" || got.drops != 42 {
		t.Errorf("the secrets are %q, with %d drops", secrets, got.drops)
	}
}

func TestMergeTakesJoinedCaptures(t *testing.T) {
	raw := testcap.Format{BigEndian: true, Nanos: true, LinkTypes: []uint16{testcap.Raw}}
	pieces := [][]byte{testcap.Pcap(at(1)), testcap.Pcap(at(3)), raw.Pcap(at(5)), raw.Pcapng(at(7)), testcap.Pcap(at(2, 4, 6, 8))}
	var want []testcap.Packet
	for _, piece := range pieces {
		want = append(want, testcap.Read(t, piece).Packets...)
	}
	slices.SortFunc(want, byTime)
	for _, budget := range []int{1, 8} {
		got := (&folder{budget: budget}).merge(t.Context(), t, pieces[4], slices.Concat(pieces[:4]...))
		expectPackets(t, got.packets, want)
		expectPackets(t, drain(t.Context(), t, sourceOf(t, got.bytes, 0)).packets, want)
	}
}

func TestMergeOutlivesBadInputs(t *testing.T) {
	good := testcap.Pcap(testcap.Random(2, 10, 2))
	bad := [][]byte{good[:len(good)-1], slices.Concat(good, bytes.Repeat([]byte{0xff}, 20)), []byte("some text")}
	for _, sound := range []int{1, 16} { // the bad ones are read in place, then from a copy
		got := (&folder{budget: 8}).merge(t.Context(), t, append(slices.Repeat([][]byte{good}, sound), bad...)...)
		damage, damaged := errors.AsType[*pcapio.DamageError](got.err)
		_, cut := errors.AsType[*pcapio.CutError](got.err)
		_, foreign := errors.AsType[*pcapio.NotCaptureError](got.err)
		if len(got.packets) != 10*sound+9+10 || !cut || !foreign || !damaged || damage.Offset != int64(len(good)) {
			t.Errorf("%d packets, %v", len(got.packets), got.err)
		}
	}
	if _, err := Merge(t.Context(), new(folder).inputs(bad[2]), 8); err == nil {
		t.Error("text was merged")
	}
}

func TestMergeWarnsOnceOfEachInput(t *testing.T) {
	// Under --salvage, a reader warns of nanoseconds that follow microseconds.
	odd := testcap.Pcap(nil)
	for i := range uint32(12) {
		odd = append(append(odd, little.Words(1+i, 1+i/10*500_000_000, 1, 1)...), 1)
	}
	for _, budget := range []int{1, 8} {
		var w warnings
		(&folder{budget: budget, salvage: func(context.Context, pcapio.Hole) {}}).merge(notice.With(t.Context(), &w), t, odd, odd)
		if len(w.heard) != 2 {
			t.Errorf("with a budget of %d: %q", budget, w.heard)
		}
	}
}

func TestMergeOpensAStreamOnceAndHandsOnItsPauses(t *testing.T) {
	data, opened := testcap.Pcap(testcap.Random(3, 10, 2)), 0
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	merged, err := Merge(ctx, append(new(folder).inputs(data), func(context.Context, Allowance) (pcapio.Source, error) {
		opened++
		source, _ := liveSource(t, data)
		return source, nil
	}), 8)
	if err != nil {
		t.Fatal(err)
	}
	var got reading
	got.untilPause(ctx, t, merged)
	cancel()
	err = errors.Join(merged.Next(ctx, new(pcapio.Batch)), merged.Close())
	if !errors.Is(err, context.Canceled) || opened != 1 || len(got.packets) != 20 {
		t.Errorf("opened %d times, %d packets, %v", opened, len(got.packets), err)
	}
}

// An operation is one packet.
func BenchmarkMerge(b *testing.B) {
	data := testcap.Pcap(testcap.Random(1, 1<<16, 100))
	var batch pcapio.Batch
	for packets := 0; packets < b.N; {
		merged, err := Merge(b.Context(), (&folder{batchBytes: 128 << 10}).inputs(slices.Repeat([][]byte{data}, 8)...), 8)
		if err != nil {
			b.Fatal(err)
		}
		for ; packets < b.N && merged.Next(b.Context(), &batch) == nil; batch.Release() {
			packets += len(batch.Packets)
		}
		merged.Close()
	}
}
