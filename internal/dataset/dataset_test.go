package dataset

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

func drawShares(t *rapid.T) Shares {
	shares, err := ParseShares(rapid.SampledFrom([]string{"80/10/10", "70/0/30", "50/50/0", "0.6/0.2/0.2", "99/1", "0/0/100"}).Draw(t, "shares"))
	if err != nil {
		t.Fatal(err)
	}
	return shares
}

func TestSessionsAreSplitToTheNearestRow(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		shares, sizes := drawShares(t), rapid.SliceOfN(rapid.IntRange(1, 300), 1, 5).Draw(t, "sizes")
		var members []member
		for class, size := range sizes {
			for range size {
				members = append(members, member{uint32(len(members)), uint32(class), 1})
			}
		}
		held := make([][splitCount]float64, len(sizes))
		for unit, split := range balance(slices.Clone(members), sizes, shares, newRandom(rapid.Uint64().Draw(t, "seed"), 0)) {
			held[members[unit].class][split]++
		}
		for class, size := range sizes {
			for split, share := range shares {
				if rows := held[class][split]; math.Abs(rows-share*float64(size)) > 0.67 {
					t.Fatalf("%v of %d rows for the share %v", rows, size, share)
				}
			}
		}
	})
}

func TestFewUnitsOfUnequalSizeFindTheBestSplit(t *testing.T) {
	for seed := range uint64(50) {
		members := []member{{0, 0, 40}, {1, 0, 10}, {2, 0, 25}, {3, 0, 10}, {4, 0, 15}}
		var held [splitCount]uint32
		for unit, split := range balance(slices.Clone(members), []int{100}, Shares{0.8, 0.1, 0.1}, newRandom(seed, 0)) {
			held[split] += members[unit].rows
		}
		if held != [splitCount]uint32{80, 10, 10} {
			t.Fatalf("seed %d gives %v", seed, held)
		}
	}
}

// The same seed must give the same dataset in every release and on every machine.
func TestTheDrawIsFrozen(t *testing.T) {
	var members []member
	for unit := range uint32(30) {
		members = append(members, member{unit, unit % 2, 1 + unit%3})
	}
	if got := fmt.Sprintf("%d", balance(members, []int{30, 30}, Shares{0.6, 0.2, 0.2}, newRandom(0, forSplitting))); got != "[2 0 0 0 2 0 0 0 0 1 1 0 0 0 2 0 1 1 0 1 0 0 0 2 0 0 0 0 1 2]" {
		t.Errorf("the splits are %s", got)
	}
}

func TestBadSharesAreRefused(t *testing.T) {
	for _, text := range []string{"", "80", "80/10", "80/10/5", "110/-10/0", "25/25/25/25", "a/b/c", "NaN/0/0", "Inf/0/0"} {
		if _, err := ParseShares(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestPayloadSizesOutliveAnyCut(t *testing.T) {
	const size = 300
	for _, ends := range [][2]string{{"10.0.0.1:1", "10.0.0.2:2"}, {"[::1]:1", "[::2]:2"}} {
		for _, frame := range [][]byte{testcap.UDP(ends[0], ends[1], make([]byte, size)), testcap.TCP(ends[0], ends[1], testcap.Segment{Payload: make([]byte, size)})} {
			frame = append(frame, "a trailer"...)
			var packets []testcap.Packet
			for captured := range len(frame) + 1 {
				packets = append(packets, testcap.Packet{Time: testcap.Start, Frame: frame[:captured], WireLength: len(frame)})
			}
			seen := 0
			check := func(packet *pcapio.Packet, layers *dissect.Layers) {
				seen++
				if session.PayloadSize(packet, layers) != size {
					t.Errorf("%d bytes of %d give the size %d", len(packet.Frame()), len(frame), session.PayloadSize(packet, layers))
				}
			}
			splittest.Job{Capture: testcap.Pcap(packets), Group: "session"}.Run(t, splittest.Watch(func(w *session.Batch) {
				for _, entry := range w.Entries {
					check(&w.Packets[entry.Index], &w.Layers[entry.Index])
				}
			}))
			if seen < size {
				t.Errorf("only %d packets had a session", seen)
			}
		}
	}
}

var errInjected = errors.New("injected fault")

// A faulty file fails the operation at which a countdown, shared by all files, reaches 0.
type faulty struct {
	partFile
	countdown *int
}

func (f faulty) or(err error) error {
	*f.countdown--
	if *f.countdown == 0 {
		return errInjected
	}
	return err
}

func (f faulty) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.or(nil); err != nil {
		return 0, err
	}
	return f.partFile.ReadAt(p, offset)
}

func (f faulty) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.or(nil); err != nil {
		return 0, err
	}
	return f.partFile.WriteAt(p, offset)
}

func (f faulty) Truncate(size int64) error { return f.or(f.partFile.Truncate(size)) }
func (f faulty) Close() error              { return f.or(f.partFile.Close()) }

func buildInto(t *testing.T, dir, label string) error {
	model, modelErr := NewModel("stats", RowOptions{})
	columns, columnsErr := NewColumns("")
	b, err := New(Options{Destination: Destination{Dir: dir, Replace: true}, Choice: Choice{Unique: true}}, &Source{Model: model, Columns: columns})
	err = errors.Join(modelErr, columnsErr, err)
	if err != nil {
		t.Fatal(err)
	}
	err = b.Begin().Add(label, []File{{Path: label}}, func(yield func(report.Row, error) bool) {
		for number := range uint64(10) {
			row := report.Row{Number: number, Origin: &report.Origin{Input: label}, Statistics: new(session.Statistics)}
			row.ToServer.Packets = number / 2
			if !yield(row, nil) {
				return
			}
		}
	}, 0)
	if err == nil {
		_, err = b.Finish(t.Context())
	}
	return errors.Join(err, b.Close())
}

func TestAnyFaultLeavesTheEarlierDataset(t *testing.T) {
	dir, sound := t.TempDir(), wrapPart
	if err := buildInto(t, dir, "earlier"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { wrapPart = sound })
	for failAt := 1; ; failAt++ {
		countdown := failAt
		wrapPart = func(file *os.File) partFile { return faulty{sound(file), &countdown} }
		err := buildInto(t, dir, "later")
		stored, openErr := openStored(dir)
		files, _ := os.ReadDir(dir)
		want := "earlier"
		if countdown > 0 {
			want = "later"
		}
		if errors.Is(err, errInjected) == (countdown > 0) || openErr != nil || stored.RowsByClass[want] != 5 || len(files) != 5 {
			t.Fatalf("failing operation %d gave %v, and left %v with %v (%v)", failAt, err, files, stored.RowsByClass, openErr)
		}
		if countdown > 0 {
			return
		}
	}
}
