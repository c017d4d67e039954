package store_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAQueryAcrossLostPacketsSaysSo(t *testing.T) {
	packets, ro := ticks(epoch, time.Second, 300), capsplit.RecordOptions{RotateTime: time.Minute}
	for name, leave := range map[string]func(whole []byte) []byte{
		"without its end": func(whole []byte) []byte { return whole[:len(whole)-200] },
		"empty":           func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			stream := func(packets []testcap.Packet) {
				_, err := capsplit.Reader("pipe", bytes.NewReader(testcap.Pcap(packets))).Record(t.Context(), dir, ro, capsplit.Options{Logger: new(messages).logger()})
				must(t, err)
			}
			expect := func(o capsplit.Options, want bool) {
				t.Helper()
				_, summary := query(t, capsplit.Files(dir), o)
				if said := strings.Join(summary.Warnings, ""); strings.Contains(said, "has lost packets") != want {
					t.Errorf("from %v until %v it said %q", o.Since, o.Until, said)
				}
			}
			stream(packets[:120])
			last := glob(t, dir, "*.capz")[1]
			must(t, errors.Join(os.WriteFile(last+".part", leave(testcap.FileBytes(t, last)), 0o666), os.Remove(last)))
			expect(capsplit.Options{}, false)
			prune(t, dir, ro)
			stream(packets[180:])
			expect(capsplit.Options{}, true)
			expect(capsplit.Options{Addresses: []string{"10.9.9.9"}}, true)
			expect(capsplit.Options{Until: packets[30].Time}, false)
			expect(capsplit.Options{Since: packets[200].Time}, false)
		})
	}
}

func TestTwoReadingsSurviveDeletion(t *testing.T) {
	packets := ticks(epoch, time.Second, 600)
	// The second archive begins with packets that are out of order only because of the first.
	packets[59].Time = packets[70].Time.Add(time.Millisecond)
	for name, test := range map[string]struct {
		o      capsplit.Options
		merged bool
	}{
		"reorder":        {capsplit.Options{Reorder: true}, false},
		"reorder merged": {capsplit.Options{Reorder: true}, true},
		"min":            {capsplit.Options{MinPackets: 1}, false},
		"whole":          {capsplit.Options{WholeSessions: true, Ports: []string{"9000"}}, false},
		"content":        {capsplit.Options{Contains: []string{"UTC"}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir, o := t.TempDir(), test.o
			for from := 0; from < len(packets); from += 60 {
				record(t, dir, testcap.Pcap(packets[from:from+60]), capsplit.RecordOptions{RotateTime: time.Hour, KeepTime: day})
			}
			archives := glob(t, dir, "*.capz")
			// The damage gives a warning at the end of the first reading, which is when to delete.
			last := archives[len(archives)-1]
			must(t, os.Truncate(last, sizeOf(t, last)-10))
			var out bytes.Buffer
			o.Salvage, o.Stdout, o.Logger = true, &out, loggerThat(sync.OnceFunc(func() { _ = os.Remove(archives[0]) }))
			in := capsplit.Files(dir)
			if test.merged {
				in = capsplit.Join(in, inMemory(testcap.Pcap(nil)))
			}
			_, err := in.Write(t.Context(), "-", o)
			must(t, err)
			if _, err := os.Stat(archives[0]); err == nil {
				t.Fatal("nothing was deleted")
			}
			got := slices.DeleteFunc(testcap.Read(t, out.Bytes()).Packets, func(p testcap.Packet) bool {
				return p.Time.Before(packets[60].Time) || p.Time.Equal(packets[59].Time)
			})
			checkPackets(t, got, packets[60:])
		})
	}
}
