//go:build unix

package main

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

var (
	spoolKills = flag.Int("spool.kills", 50, "how often to kill the recorder of a spool")
	spoolSeed  = flag.Uint64("spool.seed", 1, "the seed for a spool's growth and the moments of the kills")
)

// A growingSpool has two writers, whose files overlap in time and mostly end inside a record.
type growingSpool struct {
	dir    string
	random *rand.Rand
	// packets and files count those that were begun.
	packets, files int
	writers        [2]struct {
		path      string
		unwritten []byte
	}
}

func (s *growingSpool) grow(t *testing.T, whole bool) {
	t.Helper()
	from, count := s.packets, 2*s.random.IntN(600)
	s.packets += count
	for i := range s.writers {
		w := &s.writers[i]
		if w.path == "" {
			w.path, w.unwritten, s.files = filepath.Join(s.dir, fmt.Sprint("log.pcap.", s.files)), testcap.Pcap(nil), s.files+1
		}
		var packets []testcap.Packet
		for number := from + i; number < from+count; number += len(s.writers) {
			frame := testcap.UDP("10.0.0.1:1000", "10.0.0.2:2000", binary.BigEndian.AppendUint64(make([]byte, 16), uint64(number)))
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(number) * time.Millisecond), Frame: frame})
		}
		w.unwritten = append(w.unwritten, testcap.Pcap(packets)[len(testcap.Pcap(nil)):]...)
		rotates, size := whole || s.random.IntN(6) == 0, len(w.unwritten)
		if !rotates {
			size -= min(size, s.random.IntN(100))
		}
		file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err == nil {
			_, err = file.Write(w.unwritten[:size])
			file.Close()
		}
		w.unwritten = w.unwritten[size:]
		if err == nil && rotates {
			err, w.path = os.Rename(w.path, w.path+".done"), ""
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStoreEqualsItsSpoolAfterKills(t *testing.T) {
	for _, options := range []string{"--rotate 16K", "--rotate 16K -port 2000", "--rotate 16K --reorder"} {
		t.Run(options, func(t *testing.T) {
			store, spool := t.TempDir(), &growingSpool{dir: t.TempDir(), random: rand.New(rand.NewPCG(*spoolSeed, 0))}
			command := append([]string{"record", store, spool.dir}, strings.Fields(options)...)
			// The wait follows the machine's speed, so that most kills hit a run at work.
			for kills, longest := 0, 20*time.Millisecond; kills < *spoolKills; {
				spool.grow(t, false)
				recorder := exec.Command("capsplit", command...)
				if err := recorder.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Duration(spool.random.Float64() * float64(longest)))
				_ = recorder.Process.Kill()
				_ = recorder.Wait()
				switch status := recorder.ProcessState.ExitCode(); status {
				case -1:
					kills, longest = kills+1, longest+longest/20
				case 0:
					longest -= longest / 5
				default:
					t.Fatalf("after %d kills the status is %d", kills, status)
				}
			}
			spool.grow(t, true)
			succeed(t, command...)
			succeed(t, "verify", store)
			succeed(t, store, "--strict", "-w", os.DevNull)
			numbers := numbersIn(t, store)
			slices.Sort(numbers)
			if distinct := len(slices.Compact(slices.Clone(numbers))); len(numbers) != spool.packets || distinct != spool.packets {
				t.Errorf("the store has %d packets, of which %d differ; the files have %d", len(numbers), distinct, spool.packets)
			}
		})
	}
}
