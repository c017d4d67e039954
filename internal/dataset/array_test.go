package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// memoryFile fails its failAt'th operation, counted from 1.
type memoryFile struct {
	data               []byte
	operations, failAt int
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.operations++
	if f.operations == f.failAt {
		return 0, errInjected
	}
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	f.operations++
	if f.operations == f.failAt {
		return 0, errInjected
	}
	f.data = append(f.data, make([]byte, max(0, int(offset)+len(p)-len(f.data)))...)
	return copy(f.data[offset:], p), nil
}

func newSink(t splittest.T, file ArrayFile, o ArrayOptions) *ArraySink {
	sink, err := NewArraySink(file, o)
	if err != nil {
		t.Fatal(err)
	}
	return sink
}

func fit(data []byte, size uint64) []byte {
	return append(slices.Clone(data), make([]byte, size)...)[:size]
}

// wantRow is the plain definition of a row.
func wantRow(packets [][]byte, o ArrayOptions) (row []byte) {
	for i, packet := range packets {
		switch {
		case o.Packets > 0 && uint64(i) >= o.Packets:
		case o.Bytes == 0:
			row = append(row, fit(packet, o.PacketBytes)...)
		case o.PacketBytes > 0:
			row = append(row, packet[:min(uint64(len(packet)), o.PacketBytes)]...)
		default:
			row = append(row, packet...)
		}
	}
	if o.Bytes == 0 {
		return fit(row, o.Packets*o.PacketBytes)
	}
	return fit(row, o.Bytes)
}

func TestRowsAreTheStartOfEachBucket(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		o := ArrayOptions{
			Bytes:       rapid.SampledFrom([]uint64{0, 0, 1, 784, 20_000}).Draw(t, "bytes"),
			Packets:     rapid.Uint64Range(0, 6).Draw(t, "packets"),
			PacketBytes: rapid.Uint64Range(0, 200).Draw(t, "packet bytes"),
		}
		if o.Check() != nil {
			t.Skip()
		}
		var file memoryFile
		sink := newSink(t, &file, o)
		sink.out.late.budget = rapid.SampledFrom([]int{1, 500, 5000, patchBudget}).Draw(t, "budget")
		sink.out.pageSize = rapid.SampledFrom([]int64{4, 64, pageBytes}).Draw(t, "page size")
		var order []session.Key
		frames := map[session.Key][][]byte{}
		splittest.Job{
			Capture:    testcap.Pcap(testcap.Random(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 100).Draw(t, "count"), 10)),
			Group:      rapid.SampledFrom([]string{"session", "host"}).Draw(t, "group"),
			BatchBytes: rapid.IntRange(1, 20_000).Draw(t, "batch"),
		}.Run(t, sink, splittest.Watch(func(batch *session.Batch) {
			for _, entry := range batch.Entries {
				if frames[entry.Key] == nil {
					order = append(order, entry.Key)
				}
				frames[entry.Key] = append(frames[entry.Key], bytes.Clone(batch.Packets[entry.Index].Frame()))
			}
		}))
		var want []byte
		for _, key := range order {
			want = append(want, wantRow(frames[key], o)...)
		}
		if got := file.data[arrayHeaderSize:]; !bytes.Equal(got, want) || sink.rows != len(order) {
			t.Fatalf("%d rows\n%x, want %d\n%x", sink.rows, got, len(order), want)
		}
	})
}

func TestLargeArraysTakeFewOperations(t *testing.T) {
	packets := testcap.Random(1, 10_000, 1)
	var file memoryFile
	splittest.Job{Capture: testcap.Pcap(packets), Group: "nosplit"}.Run(t, newSink(t, &file, ArrayOptions{Bytes: 8 << 20}))
	want := wantRow(testcap.Capture{Packets: packets}.Frames(), ArrayOptions{Bytes: 8 << 20})
	if !bytes.Equal(file.data[arrayHeaderSize:], want) || file.operations > 36 {
		t.Errorf("wrong bytes, or too many operations: %d", file.operations)
	}
}

func TestLayersLineUpAcrossLinkTypes(t *testing.T) {
	const rawIP, width = 101, 64
	frame := testcap.UDP("10.0.0.1:1", "10.0.0.2:2", []byte("hello"))
	packet := bytes.Clone(frame[14:47])
	copy(frame[47:], "padding")
	tagged := slices.Concat(frame[:12], []byte{0x81, 0, 0, 7}, frame[12:])
	for layer, want := range map[string][]byte{"IP": packet, "transport": packet[20:], "payload": []byte("hello")} {
		parsed, err := parseLayer(layer)
		if err != nil {
			t.Fatal(err)
		}
		for _, capture := range [][]byte{
			testcap.Pcap(testcap.Packets(frame)),
			testcap.Pcap(testcap.Packets(testcap.ARP("10.0.0.1", "10.0.0.2"), tagged)),
			testcap.Format{LinkTypes: []uint16{rawIP}}.Pcap(testcap.Packets(packet)),
		} {
			var file memoryFile
			splittest.Job{Capture: capture, Group: "nosplit"}.Run(t, newSink(t, &file, ArrayOptions{Bytes: width, Layer: parsed}))
			if got := file.data[arrayHeaderSize:]; !bytes.Equal(got, fit(want, width)) {
				t.Errorf("layer %s: row is %x, want %x", layer, got, want)
			}
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, o := range []ArrayOptions{{}, {Packets: 1}, {PacketBytes: 1}, {Bytes: 1 << 31}, {Packets: 1 << 32, PacketBytes: 1 << 32}} {
		if _, err := NewArraySink(nil, o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
	if _, err := parseLayer("link"); err == nil {
		t.Error("an unknown layer was accepted")
	}
}

func TestAFailedArrayHasNoHeader(t *testing.T) {
	job := splittest.Job{Capture: testcap.Pcap(testcap.Random(1, 40, 5))}
	for failAt := 1; ; failAt++ {
		file := memoryFile{failAt: failAt}
		sink := newSink(t, &file, ArrayOptions{Bytes: 4000})
		sink.out.late.budget, sink.out.pageSize = 2000, 128
		err := job.Try(t, sink)
		if file.operations < failAt {
			return
		}
		if !errors.Is(err, errInjected) || bytes.HasPrefix(file.data, []byte("\x93")) {
			t.Fatalf("failing operation %d gave the error %v, or left a header", failAt, err)
		}
	}
}

// python returns an interpreter that has NumPy. The system's is tried too,
// because packages of the distribution are not on another one's path.
func python(t *testing.T) string {
	for _, name := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(name, "-c", "import numpy").Run() == nil {
			return name
		}
	}
	return testcap.Tool(t, "python3 with numpy")
}

func TestNumPyLoadsTheArray(t *testing.T) {
	const a, b = "10.0.0.1:1", "10.0.0.2:2"
	packets := testcap.Packets(testcap.UDP(a, b, []byte{1, 2, 3}), testcap.UDP(a, "10.0.0.3:3", []byte{9}), testcap.UDP(b, a, []byte{4}))
	arguments := []string{"-c", "import sys, numpy\nfor a in map(numpy.load, sys.argv[1:]): print(a.dtype, a.shape, a.tolist())"}
	var want strings.Builder
	for i, c := range []struct {
		packets []testcap.Packet
		options ArrayOptions
		want    string
	}{
		{packets, ArrayOptions{Bytes: 5, Layer: Payload}, "(2, 5) [[1, 2, 3, 4, 0], [9, 0, 0, 0, 0]]"},
		{packets, ArrayOptions{Packets: 2, PacketBytes: 2, Layer: Payload}, "(2, 2, 2) [[[1, 2], [4, 0]], [[9, 0], [0, 0]]]"},
		{nil, ArrayOptions{Bytes: 5}, "(0, 5) []"},
	} {
		file, err := os.Create(filepath.Join(t.TempDir(), fmt.Sprint(i, ".npy")))
		if err != nil {
			t.Fatal(err)
		}
		splittest.Job{Capture: testcap.Pcap(c.packets)}.Run(t, newSink(t, file, c.options))
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
		arguments = append(arguments, file.Name())
		fmt.Fprintln(&want, "uint8", c.want)
	}
	out, err := exec.Command(python(t), arguments...).CombinedOutput()
	if got := strings.ReplaceAll(string(out), "\r", ""); err != nil || got != want.String() {
		t.Errorf("NumPy read\n%s(%v), want\n%s", got, err, &want)
	}
}

// discard is a file that costs nothing.
type discard struct{}

func (discard) ReadAt(p []byte, _ int64) (int, error)  { return len(p), nil }
func (discard) WriteAt(p []byte, _ int64) (int, error) { return len(p), nil }

func BenchmarkSink(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*session.Batch) {
		sink := newSink(b, discard{}, ArrayOptions{Bytes: 784, Layer: Payload})
		sink.out.late.budget = 1 << 20 // so that writing is measured too
		return func(batch *session.Batch) { _ = sink.Write(batch) }
	})
}
