package store_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

func setAge(t *testing.T, path string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func prune(t *testing.T, dir string, ro capsplit.RecordOptions) {
	t.Helper()
	_, err := capsplit.Files().Record(t.Context(), dir, ro, capsplit.Options{})
	must(t, err)
}

func TestPacketTimesAgeNothing(t *testing.T) {
	now := time.Now().Truncate(time.Minute)
	twoClocks := ticks(now, time.Second, 660)
	for i := range twoClocks {
		if i%3 > 0 {
			twoClocks[i].Time = twoClocks[i].Time.Add(-60 * day)
		}
	}
	dir := t.TempDir()
	runs := [][]testcap.Packet{twoClocks, ticks(epoch, time.Second, 120), ticks(now.Add(400*day), time.Second, 120)}
	for _, packets := range runs {
		record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute, KeepTime: 30 * day})
	}
	checkPackets(t, packetsOf(t, dir), slices.Concat(runs...))
}

func TestArchivesAgeFromWhenTheyWereRecorded(t *testing.T) {
	for name, test := range map[string]struct {
		days    [4]time.Duration
		deleted int
	}{
		"in order":                    {[4]time.Duration{40, 31, 29, 0}, 2},
		"none before an earlier one":  {[4]time.Duration{40, 1, 40, 40}, 1},
		"none before one from future": {[4]time.Duration{-400, 40, 40, 0}, 0},
		"the newest stays":            {[4]time.Duration{40, 40, 40, 40}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			dir, packets := t.TempDir(), ticks(epoch, time.Minute, 4)
			record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
			for i, path := range glob(t, dir, "*.capz") {
				setAge(t, path, test.days[i]*day)
			}
			prune(t, dir, capsplit.RecordOptions{KeepTime: 30 * day})
			checkPackets(t, packetsOf(t, dir), packets[test.deleted:])
		})
	}
}

func TestALeftoverPartKeepsItsAge(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Minute, 3)
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	for i, path := range glob(t, dir, "*.capz")[:2] {
		must(t, os.Rename(path, path+".part"))
		setAge(t, path+".part", []time.Duration{31 * day, 29 * day}[i])
	}
	prune(t, dir, capsplit.RecordOptions{KeepTime: 30 * day})
	checkPackets(t, packetsOf(t, dir), packets[1:])
}

func TestArchivesAgeWhileThePipeIsQuiet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record(t, dir, testcap.Pcap(ticks(epoch, time.Minute, 3)), capsplit.RecordOptions{RotateTime: time.Minute})
	from, to := io.Pipe()
	ended := make(chan error)
	go func() {
		_, err := capsplit.Reader("pipe", from).Record(t.Context(), dir, capsplit.RecordOptions{KeepTime: time.Second}, capsplit.Options{})
		ended <- err
	}()
	_, err := to.Write(testcap.Pcap(nil))
	must(t, err)
	for deadline := time.Now().Add(time.Minute); len(glob(t, dir, "*.capz")) > 1; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing was deleted")
		}
	}
	must(t, errors.Join(to.Close(), <-ended))
}
