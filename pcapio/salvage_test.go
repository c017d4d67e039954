package pcapio

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

var salvageSeeds = flag.Int("salvage.seeds", 200, "how many damaged captures to salvage")

func salvage(t testing.TB, data []byte, batchBytes int) (got reading, holes []Hole) {
	t.Helper()
	got, _ = listen(t, data, ExtendedOptions{ReadOptions: ReadOptions{BatchBytes: batchBytes}, OnHole: func(_ context.Context, h Hole) { holes = append(holes, h) }})
	return got, holes
}

// A wreck is a capture that damage is done to.
type wreck struct {
	data []byte
	// records are the sound ones, and starts their offsets, followed by the size.
	records [][]byte
	starts  []int
	touched map[int]bool
}

func newWreck(data []byte) *wreck {
	w := &wreck{data: bytes.Clone(data), touched: map[int]bool{}}
	for _, p := range parseAll(data).packets {
		w.records, w.starts = append(w.records, p.Record), append(w.starts, cap(data)-cap(p.Record))
	}
	w.starts = append(w.starts, len(data))
	return w
}

// replace puts other bytes in place of some. Damage must be done from the end backwards.
func (w *wreck) replace(start, end int, with []byte) {
	for i := range w.records {
		w.touched[i] = w.touched[i] || start < w.starts[i+1] && end > w.starts[i]
	}
	w.data = slices.Concat(w.data[:start], with, w.data[end:])
}

// check fails unless what was salvaged is real, in order, and lacks only what was
// touched and at most one record beside each hole.
func (w *wreck) check(got reading, holes []Hole, damages int) error {
	if got.err != nil || len(holes) == 0 || len(holes) > damages {
		return fmt.Errorf("%d damages gave the holes %v and %w", damages, holes, got.err)
	}
	next, spare := 0, 0
	for _, p := range append(got.packets, Packet{}) {
		for ; next < len(w.records) && !bytes.Equal(w.records[next], p.Record); next++ {
			if !w.touched[next] {
				spare++
			}
		}
		next++
		if next > len(w.records) && p.Record != nil {
			return fmt.Errorf("the record %x was never there; the holes are %v", p.Record, holes)
		}
	}
	if spare > damages {
		return fmt.Errorf("%d sound records were lost beside %d damages; the holes are %v", spare, damages, holes)
	}
	return nil
}

func noise(random *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

// harm does one damage near a record. It always reaches the framing, since no
// reader can tell a changed payload.
func (w *wreck) harm(random *rand.Rand, record int, pcapng bool) {
	start, end := w.starts[record], w.starts[record+1]
	inside, size := start+random.IntN(end-start), 600+random.IntN(4096)
	switch random.IntN(5) {
	case 0:
		w.replace(inside, inside+size, make([]byte, size))
	case 1:
		w.replace(inside, inside+size, noise(random, size))
	case 2:
		w.replace(inside, inside, noise(random, 1+random.IntN(size)))
	case 3:
		// Two halves that make a record of the right size cannot be told from one.
		for slices.ContainsFunc(w.starts, func(other int) bool { return other == end+size || other == start+size }) {
			size++
		}
		w.replace(inside, inside+size, nil)
	default:
		at := start + classicCaptured + random.IntN(4)
		if pcapng {
			at = []int{start + blockSize, start + packetCaptured, end - blockTrailer}[random.IntN(3)] + random.IntN(4)
		}
		w.replace(at, at+1, []byte{w.data[at] ^ 1<<random.IntN(8)})
	}
}

func TestSalvageReturnsWhatWasThereAndLittleLess(t *testing.T) {
	for seed := range uint64(*salvageSeeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		f, pcapng := testcap.Format{BigEndian: seed&1 != 0, Nanos: seed&2 != 0}, seed&4 != 0
		packets := testcap.Random(seed, 600, 8)
		data := f.Pcap(packets)
		if pcapng {
			data = f.Pcapng(packets)
		}
		w, damages := newWreck(data), 1+random.IntN(4)
		for i := damages - 1; i >= 0; i-- {
			w.harm(random, i*130+random.IntN(50), pcapng)
		}
		got, holes := salvage(t, w.data, []int{0, 300, 5000}[seed%3])
		if err := w.check(got, holes, damages); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestSalvageIsTheSameFromAStream(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	w := newWreck(testcap.Pcap(testcap.Random(1, 20_000, 8)))
	w.replace(w.starts[19_000], w.starts[19_000], noise(random, 2*searchBytes))
	for record := 18_000; record > 0; record -= 1000 {
		w.harm(random, record, false)
	}
	want, wantHoles := salvage(t, w.data, 0)
	if err := w.check(want, wantHoles, 19); err != nil {
		t.Fatal(err)
	}
	mapped, err := OpenInput(writeFile(t, w.data))
	if err != nil {
		t.Fatal(err)
	}
	for _, in := range []*Input{mapped, NewInput("test", iotest.HalfReader(bytes.NewReader(w.data)))} {
		var holes []Hole
		reader, err := NewExtendedReader(t.Context(), in, ExtendedOptions{ReadOptions: ReadOptions{BatchBytes: 10_000}, OnHole: func(_ context.Context, h Hole) { holes = append(holes, h) }})
		if err != nil {
			t.Fatal(err)
		}
		if got := drain(t, reader); !bytes.Equal(got.bytes, want.bytes) || !slices.Equal(holes, wantHoles) {
			t.Errorf("%d packets and the holes %v, want %d and %v", len(got.packets), holes, len(want.packets), wantHoles)
		}
	}
}

func TestSalvageLosesOneRecordForAWrongLength(t *testing.T) {
	packets := messages(100, 48)
	start := len(testcap.Pcap(packets[:10]))
	for _, length := range []uint32{0, 88, 1114, 65626, 1 << 31} {
		got, holes := salvage(t, patched(testcap.Pcap(packets), start+classicCaptured, little.Words(length)), 0)
		if got.err != nil || len(holes) != 1 || holes[0].Start != int64(start) || holes[0].End != int64(start+106) ||
			!bytes.Equal(got.bytes, testcap.Pcap(slices.Delete(slices.Clone(packets), 10, 11))) {
			t.Errorf("length %d: %d packets, %v, %v", length, len(got.packets), holes, got.err)
		}
	}
}

func TestSalvageIsNotFooledByACaptureInAPayload(t *testing.T) {
	const carrier = 30
	for _, pcapng := range []bool{false, true} {
		encode := map[bool]func([]testcap.Packet) []byte{false: testcap.Pcap, true: testcap.Pcapng}[pcapng]
		outer := messages(60, 48)
		for clock, start := range map[string]time.Time{
			"older": testcap.Start.AddDate(-3, 0, 0), "just older": testcap.Start.Add(-time.Second),
			"newer": testcap.Start.Add(time.Hour), "the same": outer[carrier].Time.Add(-900 * time.Microsecond),
		} {
			inner := messages(12, 21)
			for i := range inner {
				inner[i].Time = start.Add(time.Duration(i) * time.Microsecond)
			}
			for _, lacking := range []int{0, 17} { // a segment may end inside a record
				payload := encode(inner)
				outer[carrier].Frame = testcap.UDP("10.0.0.1:1", "10.0.0.2:2", payload[:len(payload)-lacking])
				for name, span := range map[string][2]int{"lengths": {4, 16}, "header": {0, 16}, "headers": {-30, 40}, "inner header": {-30, 130}} {
					if clock == "the same" && (lacking == 0 || pcapng) && span[0] < 0 {
						continue // nothing is left to tell them apart by
					}
					w := newWreck(encode(outer))
					w.replace(w.starts[carrier]+span[0], w.starts[carrier]+span[1], bytes.Repeat([]byte{0xee}, span[1]-span[0]))
					got, holes := salvage(t, w.data, 0)
					if err := w.check(got, holes, 1); err != nil {
						t.Errorf("pcapng %v, %s clock, %d bytes lacking, %s lost: %.60v %v", pcapng, clock, lacking, name, err, holes)
					}
				}
			}
		}
	}
}

func TestSalvageFindsACaptureJoinedToACutOne(t *testing.T) {
	for _, count := range []int{1, 7, 2000} {
		packets := testcap.Random(1, count, 2)
		for _, first := range [][]byte{testcap.Pcap(packets), testcap.Pcapng(packets)} {
			for _, second := range [][]byte{testcap.Pcap(packets), big.Pcap(packets), big.Pcapng(packets)} {
				got, holes := salvage(t, slices.Concat(first[:len(first)-9], second), 0)
				if got.err != nil || len(got.packets) != 2*count-1 || len(holes) != 1 || !bytes.HasSuffix(got.bytes, second) {
					t.Errorf("%d of %d packets, %v, %v", len(got.packets), 2*count-1, holes, got.err)
				}
			}
		}
	}
}

// FuzzSalvage holds for any input: where batches end changes nothing, every byte
// is a packet, a block or in a hole, and the result is a capture.
func FuzzSalvage(f *testing.F) {
	packets := messages(4, 3)
	for _, data := range [][]byte{testcap.Pcap(packets), big.Pcapng(packets), richSection(little)} {
		f.Add(slices.Concat(data[:70], make([]byte, 40), data[90:], data), uint8(9))
		f.Add(patched(data, len(data)/2, []byte("garbage garbage garbage garbage garbage")), uint8(200))
	}
	f.Add(patched(testcap.Format{Nanos: true}.Pcap(packets), 0, little.Words(microMagic)), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, batchBytes uint8) {
		if !StartsCapture(data) {
			return
		}
		whole, holes := salvage(t, data, 0)
		got, gotHoles := salvage(t, data, 1+int(batchBytes))
		if !bytes.Equal(got.bytes, whole.bytes) || !slices.Equal(gotHoles, holes) || fmt.Sprint(got.err) != fmt.Sprint(whole.err) {
			t.Fatalf("in batches: %d bytes, %v, %v; at once: %d, %v, %v", len(got.bytes), gotHoles, got.err, len(whole.bytes), holes, whole.err)
		}
		accounted := int64(len(whole.bytes))
		for _, hole := range holes {
			accounted += hole.End - hole.Start
		}
		if whole.err == nil && accounted < int64(len(data)) {
			t.Fatalf("%d of %d bytes are accounted for", accounted, len(data))
		}
		var batch Batch
		if size, err := new(Parser).ParseStored(whole.bytes, &batch); err != nil || size != len(whole.bytes) || len(batch.Packets) != len(whole.packets) {
			t.Fatalf("%d of %d packets read back, %v", len(batch.Packets), len(whole.packets), err)
		}
	})
}
