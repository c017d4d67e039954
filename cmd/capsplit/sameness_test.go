package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/group"
)

func TestTuningNeverChangesTheOutput(t *testing.T) {
	t.Parallel()
	const sessions = 12_000
	var frames [][]byte
	for round := range 3 {
		for i := range sessions {
			frames = append(frames, testcap.UDP(fmt.Sprintf("10.0.0.1:%d", 10_000+i), "10.0.0.2:53", []byte{byte(round)}))
		}
	}
	packets := testcap.Packets(frames...)
	want := tree{}
	for i := range sessions {
		name := fmt.Sprintf("in.pcap.UDP_10-0-0-1_%d_10-0-0-2_53.pcap", 10_000+i)
		want[name] = testcap.Pcap([]testcap.Packet{packets[i], packets[sessions+i], packets[2*sessions+i]})
	}
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(packets))
	for _, tuning := range []string{"ulimit", "-p 1", "--threads 1", "--threads 7", "--no-mmap", "--no-pipeline"} {
		t.Run(tuning, func(t *testing.T) {
			dir := t.TempDir()
			switch {
			case tuning != "ulimit":
				succeed(t, append(strings.Fields(tuning), input, "-o", dir)...)
			case runtime.GOOS == "windows":
				t.Skip("Windows has no such limit")
			default:
				output(t, exec.Command("sh", "-c", `ulimit -n 32 && exec capsplit --threads 16 "$0" -o "$1"`, input, dir))
			}
			if !treeOf(t, dir).equals(want) {
				t.Error("the files are not the sessions")
			}
		})
	}
}

func TestShardsTogetherEqualOneRun(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(2, 600, 25)))
	values := map[string]string{"seconds": "=1", "packets": "=70", "bytes": "=30k", "shards": "=7"}
	for _, kind := range group.Kinds() {
		whole, parts := t.TempDir(), t.TempDir()
		common := []string{input, "--all", "-s", kind.Name + values[kind.Name], "-o"}
		succeed(t, append(common, whole)...)
		for i := range 3 {
			succeed(t, append(common, parts, "-d", "--shard", fmt.Sprintf("%d/3", i))...)
		}
		if want := treeOf(t, whole); len(want) == 0 || !treeOf(t, parts).equals(want) {
			t.Errorf("-s %s: the shards differ from one run", kind.Name)
		}
	}
}

func TestPipeSendsEachBucketAfterItsLength(t *testing.T) {
	t.Parallel()
	packets := describedPackets(smallCapture)
	var want []byte
	for _, numbers := range [][]int{{0, 1, 3, 5}, {2, 4}} {
		var session []testcap.Packet
		for _, number := range numbers {
			session = append(session, packets[number])
		}
		file := testcap.Pcap(session)
		want = append(binary.LittleEndian.AppendUint64(want, uint64(len(file))), file...)
	}
	if got := succeed(t, testcap.WriteTemp(t, "in.pcap", testcap.Pcap(packets)), "--pipe"); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes that differ from the %d of the two sessions", len(got), len(want))
	}
}

func TestFilesBySizeKeepTheLimitInEveryFormat(t *testing.T) {
	t.Parallel()
	const limit = 5000
	packets := testcap.Random(1, 300, 5)
	for _, capture := range [][]byte{testcap.Pcap(packets), testcap.Pcapng(packets)} {
		for _, format := range []string{"pcap", "pcapng"} {
			dir, kept := t.TempDir(), 0
			succeed(t, testcap.WriteTemp(t, "in", capture), "-s", "bytes", fmt.Sprint(limit), "-y", format, "-o", dir)
			written := treeOf(t, dir)
			for name, data := range written {
				kept += len(testcap.Read(t, data).Packets)
				if len(data) > limit {
					t.Errorf("%s has %d bytes", name, len(data))
				}
			}
			if kept != len(packets) || len(written) > 2*len(capture)/limit {
				t.Errorf("as %s, %d packets are in %d files", format, kept, len(written))
			}
		}
	}
}
