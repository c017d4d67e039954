package store_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/testcap"
)

const day = 24 * time.Hour

func TestEachPacketIsInOneArchiveWhateverTheClockDoes(t *testing.T) {
	minutes := func(from time.Time, count int) []testcap.Packet { return ticks(from, time.Second, 60*count) }
	shuffled, twoClocks := minutes(epoch, 10), minutes(epoch, 4)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for i := 1; i < len(twoClocks); i += 2 {
		twoClocks[i].Time = twoClocks[i].Time.Add(-time.Hour)
	}
	for name, test := range map[string]struct {
		packets  []testcap.Packet
		min, max int
	}{
		"steady":      {minutes(epoch, 4), 4, 4},
		"forwards":    {slices.Concat(minutes(epoch, 2), minutes(epoch.Add(300*day), 2)), 4, 4},
		"backwards":   {slices.Concat(minutes(epoch, 2), minutes(epoch.Add(-300*day), 3)), 4, 4},
		"a stray":     {slices.Concat(minutes(epoch, 2), ticks(epoch.AddDate(70, 0, 0), 0, 1), minutes(epoch.Add(2*time.Minute), 3)), 5, 5},
		"no time":     {slices.Concat(minutes(epoch, 2), ticks(time.Unix(0, 0), 0, 1), minutes(epoch.Add(2*time.Minute), 2)), 4, 4},
		"two clocks":  {twoClocks, 4, 4},
		"in no order": {shuffled, 1, 10},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			record(t, dir, testcap.Pcap(test.packets), capsplit.RecordOptions{RotateTime: time.Minute})
			archives := glob(t, dir, "*.capz")
			if len(archives) < test.min || len(archives) > test.max {
				t.Errorf("got %d archives, want %d to %d", len(archives), test.min, test.max)
			}
			var joined []testcap.Packet
			for _, path := range archives {
				joined = append(joined, packetsOf(t, path)...)
			}
			checkPackets(t, joined, test.packets)
			checkPackets(t, packetsOf(t, dir), test.packets)
		})
	}
}

func TestAPipeGivesTheSameArchivesAsAFile(t *testing.T) {
	capture, ro := testcap.Pcapng(testcap.Random(1, 3000, 40)), capsplit.RecordOptions{RotateBytes: 100 << 10}
	fromFile, fromPipe := t.TempDir(), t.TempDir()
	record(t, fromFile, capture, ro)
	_, err := capsplit.Reader("pipe", bytes.NewReader(capture)).Record(t.Context(), fromPipe, ro, capsplit.Options{Threads: 1})
	must(t, err)
	archives := glob(t, fromFile, "*.capz")
	if others := glob(t, fromPipe, "*.capz"); len(others) != len(archives) || len(archives) < 2 {
		t.Fatalf("got %v and %v", archives, others)
	}
	for _, path := range archives {
		checkPackets(t, packetsOf(t, filepath.Join(fromPipe, filepath.Base(path))), packetsOf(t, path))
	}
}

func TestARestartMayChangeTheFormat(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 40)
	record(t, dir, testcap.Pcap(packets[:10]), capsplit.RecordOptions{})
	record(t, dir, testcap.Format{LinkTypes: []uint16{testcap.Ethernet, testcap.Raw}}.Pcapng(packets[10:20]), capsplit.RecordOptions{})
	record(t, dir, testcap.Pcapng(packets[20:30]), capsplit.RecordOptions{})
	record(t, dir, testcap.Format{BigEndian: true, Nanos: true}.Pcap(packets[30:]), capsplit.RecordOptions{})
	checkPackets(t, packetsOf(t, dir), packets)
}

func TestKeepBySizeDeletesOnlyTheOldestArchives(t *testing.T) {
	const budget = 30 << 10
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 6000)
	record(t, dir, testcap.Pcap(packets[:60]), capsplit.RecordOptions{})
	first, err := os.ReadFile(glob(t, dir, "*.capz")[0])
	must(t, err)
	others := map[string][]byte{
		"notes.txt": []byte("mine"), "0.capz": first, "000000001-20200301T000000Z.capz.bak": first, "000000000-19990101T000000Z.capz": []byte("no archive"),
	}
	for name, content := range others {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
	}
	record(t, dir, testcap.Pcap(packets[60:]), capsplit.RecordOptions{RotateTime: time.Minute, KeepBytes: budget})
	for name := range others {
		must(t, os.Remove(filepath.Join(dir, name)))
	}
	if size := sizeOf(t, slices.Concat(glob(t, dir, "*.capz"), glob(t, dir, ".capsplit-[ch]*"))...); size > budget || size < budget/2 {
		t.Errorf("the store has %d bytes, with a budget of %d", size, budget)
	}
	kept := packetsOf(t, dir)
	checkPackets(t, kept, packets[len(packets)-len(kept):])
}

func TestTheNextRecorderFinishesWhatIsIntact(t *testing.T) {
	packets := ticks(epoch, time.Second, 180)
	for name, test := range map[string]struct {
		leave func(path string, whole []byte) error
		lost  bool
	}{
		"whole": {func(path string, whole []byte) error { return os.WriteFile(path+".part", whole, 0o666) }, false},
		"without index": {func(path string, whole []byte) error {
			return os.WriteFile(path+".part", whole[:len(whole)-200], 0o666)
		}, false},
		"a torn start": {func(path string, whole []byte) error { return os.WriteFile(path+".part", whole[:100], 0o666) }, true},
		"empty":        {func(path string, _ []byte) error { return os.WriteFile(path+".part", nil, 0o666) }, true},
		"zeros":        {func(path string, _ []byte) error { return os.WriteFile(path+".part", make([]byte, 4096), 0o666) }, true},
		"half copied": {func(path string, whole []byte) error {
			return errors.Join(os.WriteFile(path+".part", whole[:len(whole)-200], 0o666), os.WriteFile(path+".new.part", whole[:100], 0o666))
		}, false},
		"copied": {func(path string, whole []byte) error {
			return errors.Join(os.WriteFile(path+".part", whole[:len(whole)-200], 0o666), os.WriteFile(path, whole, 0o666))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir, ro := t.TempDir(), capsplit.RecordOptions{RotateTime: time.Minute}
			record(t, dir, testcap.Pcap(packets[:120]), ro)
			last := glob(t, dir, "*.capz")[1]
			whole, err := os.ReadFile(last)
			must(t, errors.Join(err, os.Remove(last), test.leave(last, whole)))
			want := packets[:120:120]
			if test.lost {
				want = packets[:60:60]
			}
			checkPackets(t, packetsOf(t, dir), want)
			record(t, dir, testcap.Pcap(packets[120:]), ro)
			checkPackets(t, packetsOf(t, dir), append(want, packets[120:]...))
			if left := glob(t, dir, "*.part"); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
			must(t, capsplit.Files(dir).Verify(t.Context(), capsplit.Options{}))
		})
	}
}

func TestARecordingIsReadWhileItRunsAndKeepsOthersOut(t *testing.T) {
	t.Parallel()
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 100)
	// A fragment whose first one never comes must not hold up what follows it.
	packets[70].Frame = testcap.Fragment(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", make([]byte, 100)), 1, 64)[1]
	from, to := io.Pipe()
	ended := make(chan error)
	go func() {
		_, err := capsplit.Reader("pipe", from).Record(t.Context(), dir, capsplit.RecordOptions{RotateTime: time.Minute}, capsplit.Options{Logger: new(messages).logger()})
		ended <- err
	}()
	capture, sent := testcap.Pcap(packets), len(testcap.Pcap(packets[:90]))
	_, err := to.Write(capture[:sent])
	must(t, err)
	for deadline := time.Now().Add(time.Minute); len(packetsOf(t, dir)) < 90; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the packets never showed")
		}
	}
	snapshot, err := store.Open(t.Context(), dir)
	must(t, err)
	for _, when := range []string{"with its marker", "without"} {
		if _, err := inMemory(capture).Record(t.Context(), dir, capsplit.RecordOptions{}, capsplit.Options{}); err == nil || !strings.Contains(err.Error(), "another recorder") {
			t.Errorf("a second recorder, %s: %v", when, err)
		}
		_ = os.Remove(filepath.Join(dir, ".capsplit-store")) // Windows keeps it
	}
	_, err = to.Write(capture[sent:])
	must(t, errors.Join(err, to.Close(), <-ended))
	checkPackets(t, packetsOf(t, dir), packets)
	if got := count(t, snapshot); got != 90 {
		t.Errorf("a snapshot has %d packets after its part was sealed, want 90", got)
	}
}

func TestFirstBytesSpanArchivesUntilASessionIsIdle(t *testing.T) {
	frame := testcap.UDP("10.0.0.1:1000", "10.0.0.2:2000", make([]byte, 58))
	var packets, want []testcap.Packet
	for i, second := range []int{0, 50, 100, 150, 200, 600, 650, 700, 750} {
		when := epoch.Add(time.Duration(second) * time.Second)
		// New sessions come between, one with a stray time.
		others := ticks(when, time.Millisecond, 20*(i+1))[20*i:]
		others[3].Time = epoch.AddDate(3, 0, 0)
		own := testcap.Packet{Time: when, Frame: frame}
		packets = append(append(packets, own), others...)
		if i%5 < 3 {
			want = append(want, own)
		}
		want = append(want, others...)
	}
	dir := t.TempDir()
	summary, err := inMemory(testcap.Pcap(packets)).Record(t.Context(), dir, capsplit.RecordOptions{RotateBytes: 1000}, capsplit.Options{FirstBytes: 250})
	must(t, err)
	checkPackets(t, packetsOf(t, dir), want)
	if summary.Filtered != 3 || summary.Written != uint64(len(want)) {
		t.Errorf("got %v", summary)
	}
}
