package pcapio

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/property"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A shelf offers captures in memory as files, and counts how many are open.
type shelf struct{ open, most int }

type shelved struct {
	*Reader
	shelf *shelf
}

func (shelved) Stream() bool { return false }

func (s shelved) Close() error {
	s.shelf.open--
	return s.Reader.Close()
}

func (s *shelf) inputs(captures ...[]byte) (inputs []func(context.Context) (Source, error)) {
	for _, data := range captures {
		inputs = append(inputs, func(ctx context.Context) (Source, error) {
			reader, err := NewReader(ctx, NewInput("test", bytes.NewReader(data)), ReadOptions{BatchBytes: 200})
			if err != nil {
				return nil, err
			}
			s.open++
			s.most = max(s.most, s.open)
			return shelved{reader, s}, nil
		})
	}
	return inputs
}

func (s *shelf) merge(t testing.TB, captures ...[]byte) reading {
	t.Helper()
	merged, err := Merge(t.Context(), s.inputs(captures...))
	if err != nil {
		t.Fatal(err)
	}
	got := drain(t, merged)
	if s.open != 0 {
		t.Errorf("%d inputs were left open", s.open)
	}
	return got
}

func byTime(a, b testcap.Packet) int { return a.Time.Compare(b.Time) }

func TestMergeIsAStableSort(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		var captures [][]byte
		var want []testcap.Packet
		alike := rapid.Bool().Draw(r, "alike")
		for input := range rapid.IntRange(1, 3*maxMergeOpen).Draw(r, "inputs") {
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
		}
		slices.SortStableFunc(want, byTime)
		var files shelf
		got := files.merge(t, captures...)
		if got.err != nil || files.most > maxMergeOpen+1 || alike && !bytes.Equal(got.bytes, testcap.Pcap(want)) {
			r.Fatalf("%d inputs were open at once, %v", files.most, got.err)
		}
		expectPackets(t, got.packets, want)
		expectPackets(t, got.packets, testcap.Read(t, got.bytes).Packets)
	})
}

func TestMergeOpensRotatedFilesInTurn(t *testing.T) {
	packets := testcap.Random(1, 3000, 10)
	for _, encode := range []func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng} {
		var captures [][]byte
		for part := range slices.Chunk(packets, 3) {
			captures = append(captures, encode(part))
		}
		slices.Reverse(captures)
		var files shelf
		if got := files.merge(t, captures...); got.err != nil || files.most != 1 || !bytes.Equal(got.bytes, encode(packets)) {
			t.Errorf("%d packets, with %d inputs open at once, %v", len(got.packets), files.most, got.err)
		}
	}
}

func TestMergeKeepsTheOrderWithinAnInput(t *testing.T) {
	at := func(seconds ...int64) (packets []testcap.Packet) {
		for _, second := range seconds {
			packets = append(packets, testcap.Packet{Time: time.Unix(second, 0), Frame: []byte{1}})
		}
		return packets
	}
	got := new(shelf).merge(t, testcap.Pcap(at(5, 1, 9)), testcap.Pcap(at(2, 6)))
	if !bytes.Equal(got.bytes, testcap.Pcap(at(2, 5, 1, 6, 9))) {
		t.Errorf("got %+v", testcap.Read(t, got.bytes).Packets)
	}
}

func TestMergeKeepsMetadata(t *testing.T) {
	noted := slices.Concat(big.SectionBlock(big.Option(1, []byte("a second note"))), big.SecretsBlock("more\n"))
	got := new(shelf).merge(t, richSection(little), richSection(big), noted)
	capture, drops := testcap.Read(t, got.bytes), map[uint32]uint64{}
	for _, b := range got.blocks {
		if count, known := b.Drops(); known {
			drops[b.Interface.Index] = count
		}
	}
	if want := map[uint32]uint64{1: 42, 2: 42}; !reflect.DeepEqual(drops, want) {
		t.Errorf("drops by interface are %v, want %v", drops, want)
	}
	for text, count := range map[string]int{"\n\r\r\n": 1, "about the section": 1, "a second note": 1, "about names": 2, "first": 2, "custom": 2, "eth0": 1} {
		if got := bytes.Count(got.bytes, []byte(text)); got != count {
			t.Errorf("%q occurs %d times, want %d", text, got, count)
		}
	}
	if want := "more\nCLIENT_RANDOM 00 11\nCLIENT_RANDOM 00 11\n"; capture.Secrets != want {
		t.Errorf("the secrets are %q", capture.Secrets)
	}
}

func TestMergeOutlivesBadInputs(t *testing.T) {
	good := testcap.Pcap(testcap.Random(2, 10, 2))
	bad := [][]byte{good[:len(good)-1], slices.Concat(good, bytes.Repeat([]byte{0xff}, 20)), []byte("some text")}
	for _, sound := range []int{1, 2 * maxMergeOpen} { // the bad ones are read in place, then spooled
		got := new(shelf).merge(t, append(slices.Repeat([][]byte{good}, sound), bad...)...)
		if want := 10*sound + 9 + 10; len(got.packets) != want {
			t.Errorf("%d packets, want %d", len(got.packets), want)
		}
		_, _ = expectError[*CutError](t, got.err), expectError[*NotCaptureError](t, got.err)
		if damage := expectError[*DamageError](t, got.err); damage.Offset != int64(len(good)) {
			t.Error(damage)
		}
	}
	_, err := Merge(t.Context(), new(shelf).inputs(bad[2]))
	_ = expectError[*NotCaptureError](t, err)
}

func TestMergeOpensAStreamOnceAndCanBeCancelled(t *testing.T) {
	data, opened := testcap.Pcap(testcap.Random(3, 10, 2)), 0
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	merged, err := Merge(ctx, append(new(shelf).inputs(data), func(ctx context.Context) (Source, error) {
		opened++
		return NewReader(ctx, quietStream(t, data), ReadOptions{})
	}))
	if err != nil {
		t.Fatal(err)
	}
	packets := 0
	for batch := new(Batch); err == nil; batch.Release() {
		err = merged.Next(ctx, batch)
		if packets += len(batch.Packets); packets == 20 {
			cancel()
		}
	}
	if err = errors.Join(err, merged.Close()); !errors.Is(err, context.Canceled) || opened != 1 || packets != 20 {
		t.Errorf("opened %d times, %d packets, %v", opened, packets, err)
	}
}
