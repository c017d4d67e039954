package metadata

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
)

func TestWhole(t *testing.T) {
	packets := testcap.Random(1, 20, 3)
	packets[4].Comments = []string{"a remark"}
	f := testcap.Format{BigEndian: true, Nanos: true}
	rich := slices.Concat(f.Pcapng(packets), f.SecretsBlock("late\n"), ng.Pcapng(packets), ng.Block(0xbad, ng.Words(1)))
	odd := func(packets []testcap.Packet) (kept []testcap.Packet) {
		for i := 1; i < len(packets); i += 2 {
			kept = append(kept, testcap.Packet{Time: packets[i].Time, Frame: packets[i].Frame})
		}
		return kept
	}
	var verbatim, selected []byte
	for _, w := range (&run{batchPackets: 7}).batches(t, rich) {
		verbatim = new(Whole).Append(verbatim, w)
	}
	for _, w := range (&run{batchPackets: 2}).batches(t, f.Pcap(packets)) {
		w.Entries[0] = w.Entries[1] // a packet in two buckets
		selected = new(Whole).Append(selected, w)
	}
	if !bytes.Equal(verbatim, rich) {
		t.Error("pcapng was not copied verbatim")
	}
	if !bytes.Equal(selected, f.Pcapng(odd(packets))) {
		t.Error("the selected classic packets were not converted once each")
	}
}

func TestFilesDeclareOnlyTheirOwnInterfaces(t *testing.T) {
	a, b := testcap.UDP("10.0.0.1:1", "10.0.0.9:9", nil), testcap.UDP("10.0.0.2:2", "10.0.0.9:9", nil)
	packets := testcap.Packets(a, testcap.RawIP(b), b, testcap.RawIP(b), a)
	packets[1].Interface, packets[3].Interface = 1, 1
	packets[3].Comments, packets[3].Flags = []string{"a remark"}, 2
	links := []uint16{testcap.Ethernet, testcap.Raw, 113}
	input := slices.Concat(testcap.Format{LinkTypes: links}.Pcapng(packets), testcap.Format{LinkTypes: links, BigEndian: true}.Pcapng(packets))
	out := new(run).split(t, input)

	if want := ng.Pcapng([]testcap.Packet{packets[0], packets[4], packets[0], packets[4]}); !bytes.Equal(out.of(t, "10.0.0.1:1"), want) {
		t.Error("a file on the first interface has more than that and its packets")
	}
	want := testcap.Read(t, input).Packets[1:4]
	for i := range want {
		want[i].Interface = 1 - want[i].Interface
	}
	if got := testcap.Read(t, out.of(t, "10.0.0.2:2")); len(got.Blocks) != 3 || !reflect.DeepEqual(got.Packets, slices.Concat(want, want)) {
		t.Errorf("got %+v", got)
	}
}

func TestFilesGetTheNamesOfTheirAddresses(t *testing.T) {
	names := namesBlock("10.0.0.1", "one.example", "10.0.0.2", "two.example", "2001:db8::3", "three.example", "10.0.0.4", "absent.example")
	packets := packetBlocks(
		testcap.UDP("10.0.0.1:1", "10.0.0.9:9", nil), testcap.UDP("10.0.0.9:9", "10.0.0.1:1", nil),
		testcap.IP("10.0.0.2", "10.0.0.8", 41, testcap.RawIP(testcap.UDP("[2001:db8::3]:3", "[2001:db8::9]:9", nil))))
	for name, input := range map[string][]byte{
		"early": capture(names, packets), "late": capture(packets, names), "repeated": capture(packets, names, packets, names),
	} {
		t.Run(name, func(t *testing.T) {
			out := new(run).split(t, input)
			expectCounts(t, out.of(t, "10.0.0.1:1"), map[string]int{"one.": 1, ".example": 1})
			expectCounts(t, out.of(t, "[2001:db8::3]:3"), map[string]int{"two.": 1, "three.": 1, ".example": 2})
			for _, file := range (&run{oneFile: true}).split(t, input) {
				expectCounts(t, file, map[string]int{".example": 3, "absent": 0})
			}
		})
	}
}

func TestNamesInManyLateBlocksReachTheirFiles(t *testing.T) {
	const hosts = fileListPage + 20
	input := capture()
	for n := range hosts {
		host := fmt.Sprintf("10.1.%d.%d", n/256, n%256)
		input = slices.Concat(input, packetBlocks(testcap.UDP(host+":1", "10.0.0.9:9", nil)), namesBlock(host, fmt.Sprintf("<%d>.example", n)))
	}
	out := new(run).split(t, append(input, namesBlock("10.0.0.9", "server.example")...))
	for n := range hosts {
		file := out.of(t, fmt.Sprintf("10.1.%d.%d:1", n/256, n%256))
		expectCounts(t, file, map[string]int{fmt.Sprintf("<%d>", n): 1, "server": 1, ".example": 2})
	}
}

func TestLargeSectionHeaderIsNotMultiplied(t *testing.T) {
	for comment, want := range map[string]int{"short remark": 1, strings.Repeat("long remark", 1000): 0} {
		input := slices.Concat(ng.SectionBlock(ng.Option(1, []byte(comment))), ng.InterfaceBlock(1), packetBlocks(testcap.UDP("10.0.0.1:1", "10.0.0.9:9", nil)))
		expectCounts(t, new(run).split(t, input).of(t, "10.0.0.1:1"), map[string]int{"remark": want})
	}
}

func TestFilesDoNotDependOnWindowsOrLanes(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		input, packets := slices.Concat(ng.Pcapng(nil), ng.InterfaceBlock(1)), 0
		for range rapid.IntRange(1, 60).Draw(r, "blocks") {
			n := rapid.IntRange(1, 5).Draw(r, "session")
			end, hello := fmt.Sprintf("10.0.0.%d:%d", n, n), tlsHello(byte(n))
			switch kind := rapid.IntRange(0, 5).Draw(r, "kind"); kind {
			case 0:
				input = append(input, ng.SecretsBlock(keyLines(byte(n), byte(n+1)))...)
			case 1:
				input = append(input, namesBlock(fmt.Sprint("10.0.0.", n), "client", "10.0.0.9", "server")...)
			default:
				from := rapid.SampledFrom([]int{0, 5, 20}).Draw(r, "from")
				frame := segment(end, from, hello[from:rapid.SampledFrom([]int{20, 50, len(hello)}).Draw(r, "to")])
				input = append(input, ng.PacketBlock(testcap.Packet{Time: testcap.Start, Frame: frame, Interface: kind % 2})...)
				packets++
			}
		}
		oneFile := rapid.Bool().Draw(r, "one file")
		other := run{batchPackets: rapid.IntRange(1, 9).Draw(r, "batch"), writers: rapid.IntRange(1, 4).Draw(r, "writers"), oneFile: oneFile}
		want := (&run{oneFile: oneFile}).split(t, input)
		for _, file := range want {
			packets -= len(testcap.Read(t, file).Packets)
		}
		if !reflect.DeepEqual(other.split(t, input), want) || packets != 0 {
			r.Fatalf("the files differ, or lack %d packets", packets)
		}
	})
}

func TestOnlyAStreamForgetsOldFiles(t *testing.T) {
	input := capture(
		packetBlocks(segment("10.0.0.1:1", 0, tlsHello(1))),
		bytes.Repeat(packetBlocks(nil), 2*epochPackets),
		packetBlocks(segment("10.0.0.2:2", 0, tlsHello(2))),
		ng.SecretsBlock(keyLines(1, 2)), namesBlock("10.0.0.9", "server"))
	for stream, old := range map[bool]int{false: 1, true: 0} {
		out := (&run{stream: stream, batchPackets: 8192}).split(t, input)
		expectCounts(t, out.of(t, "10.0.0.1:1"), map[string]int{keyLines(1): old, "server": old})
		expectCounts(t, out.of(t, "10.0.0.2:2"), map[string]int{keyLines(2): 1, "server": 1})
	}
}

func TestAStreamOfSeveralInterfacesKeepsOnlyActiveFiles(t *testing.T) {
	packets := testcap.Packets(testcap.RawIP(testcap.UDP("10.0.0.1:1", "10.0.0.9:9", nil)), testcap.UDP("10.0.0.1:1", "10.0.0.9:9", nil))
	packets[0].Interface = 1
	w := new(run).batches(t, testcap.Format{LinkTypes: []uint16{testcap.Ethernet, testcap.Raw}}.Pcapng(packets))[0]
	parts, out := NewParts(true, &Shared{}), files{}
	for _, block := range w.Blocks {
		parts.Observe(w, block, nil)
	}
	add := func(file uint32, packet uint32) {
		entry := session.Entry{Key: session.Key{Generation: file}, Index: packet}
		out[entry.Key] = parts.Append(out[entry.Key], w, &entry, out[entry.Key] == nil)
	}
	const active, idle, epochs = 100, 101, 10
	add(idle, 0)
	add(idle, 1)
	for epoch := range uint32(epochs) {
		w.First = uint64(epoch) * epochPackets
		add(active, epoch%2)
		add(epoch, 0)
	}
	if listed := len(parts.interfaces.files.Newer) + len(parts.interfaces.files.Older); listed != 1+keptEpochs {
		t.Errorf("%d files are listed, want the active one and one for each epoch kept", listed)
	}
	add(idle, 1)
	add(idle, 0)

	ethernetFirst := testcap.Format{LinkTypes: []uint16{testcap.Ethernet}}
	rawFirst := testcap.Format{LinkTypes: []uint16{testcap.Raw}}
	on := func(packet, index int) []byte {
		p := packets[packet]
		p.Interface = index
		return ng.PacketBlock(p)
	}
	both := slices.Concat(rawFirst.Pcapng(nil), on(0, 0), ng.InterfaceBlock(testcap.Ethernet), on(1, 1))
	for file, want := range map[uint32][]byte{
		active: slices.Concat(both, bytes.Repeat(slices.Concat(on(0, 0), on(1, 1)), epochs/2-1)),
		idle:   slices.Concat(both, ethernetFirst.Pcapng(nil), on(1, 0), ng.InterfaceBlock(testcap.Raw), on(0, 1)),
	} {
		if got := out[session.Key{Generation: file}]; !bytes.Equal(got, want) {
			t.Errorf("file %d:\ngot  %x\nwant %x", file, got, want)
		}
	}
}

// BenchmarkParts counts packets as operations.
func BenchmarkParts(b *testing.B) {
	packets := testcap.Random(1, 4096, 100)
	for name, input := range map[string][]byte{"pcap": testcap.Pcap(packets), "pcapng": testcap.Pcapng(packets)} {
		b.Run(name, func(b *testing.B) {
			w, parts, out := new(run).batches(b, input)[0], NewParts(false, &Shared{}), make([]byte, 0, 4096)
			for _, block := range w.Blocks {
				parts.Observe(w, block, nil)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				parts.Append(out, w, &w.Entries[i%len(w.Entries)], false)
			}
		})
	}
}
