package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
)

type packet struct {
	info  gopacket.CaptureInfo
	frame []byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, second int64, kind layers.EthernetType, stack ...gopacket.SerializableLayer) packet {
	t.Helper()
	ethernet := &layers.Ethernet{SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, EthernetType: kind}
	buffer := gopacket.NewSerializeBuffer()
	must(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, append([]gopacket.SerializableLayer{ethernet}, stack...)...))
	frame := buffer.Bytes()
	return packet{gopacket.CaptureInfo{Timestamp: time.Unix(second, 0), CaptureLength: len(frame), Length: len(frame)}, frame}
}

// udp goes from 10.0.0.from to 10.0.0.to, with ports of the same numbers.
func udp(t *testing.T, second int64, from, to byte, payload string) packet {
	t.Helper()
	ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, 0, 0, from}, DstIP: net.IP{10, 0, 0, to}}
	return build(t, second, layers.EthernetTypeIPv4, ip, &layers.UDP{SrcPort: layers.UDPPort(from), DstPort: layers.UDPPort(to)}, gopacket.Payload(payload))
}

func capture(t *testing.T, packets ...packet) []byte {
	t.Helper()
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	must(t, w.WriteFileHeader(65535, layers.LinkTypeEthernet))
	for _, p := range packets {
		must(t, w.WritePacket(p.info, p.frame))
	}
	return file.Bytes()
}

func inputFile(t *testing.T, packets ...packet) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.pcap")
	must(t, os.WriteFile(path, capture(t, packets...), 0o600))
	return path
}

func judge(t *testing.T, input string, rule Rule, extension string, outputs ...[]byte) report.Verdict {
	t.Helper()
	expected, err := Expect(input, rule)
	must(t, err)
	directory := t.TempDir()
	for i, data := range outputs {
		must(t, os.WriteFile(filepath.Join(directory, fmt.Sprint(i, extension)), data, 0o600))
	}
	files, err := host.ListFiles(directory)
	must(t, err)
	verdict := expected.Judge(directory, files)
	verdict.Unit = ""
	return verdict
}

func TestJudgePackets(t *testing.T) {
	ask, answer, again, other := udp(t, 1, 1, 2, "ask"), udp(t, 2, 2, 1, "answer"), udp(t, 3, 1, 2, "ask"), udp(t, 4, 3, 2, "other")
	arp := build(t, 5, layers.EthernetTypeARP, gopacket.Payload("who has"))
	input := inputFile(t, ask, answer, again, other, arp)

	late, longer, cut := again, other, other
	late.info.Timestamp = late.info.Timestamp.Add(time.Microsecond)
	longer.info.Length++
	cut.frame, cut.info.CaptureLength = cut.frame[:40], 40
	file := func(packets ...packet) []byte { return capture(t, packets...) }
	first, second := file(ask, answer, again), file(other)
	session, third := Rule{Group: "session"}, netip.MustParseAddr("10.0.0.3")
	compressor, err := zstd.NewWriter(nil)
	must(t, err)
	skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 0}

	for _, test := range []struct {
		name  string
		rule  Rule
		files [][]byte
		want  report.Verdict
	}{
		{"right", session, [][]byte{first, second}, report.Verdict{Kept: 4}},
		{"in another order", session, [][]byte{second, file(again, ask, answer)}, report.Verdict{Kept: 4}},
		{"unclassified kept", session, [][]byte{first, second, file(arp)}, report.Verdict{Kept: 5}},
		{"nothing", session, nil, report.Verdict{Lost: 4, Regrouped: 2}},
		{"file lost", session, [][]byte{first}, report.Verdict{Kept: 3, Lost: 1, Regrouped: 1}},
		{"duplicated", session, [][]byte{first, second, second}, report.Verdict{Kept: 4, Duplicated: 1}},
		{"one for its twin", session, [][]byte{file(ask, answer, ask), second}, report.Verdict{Kept: 3, Lost: 1, Duplicated: 1}},
		{"time altered", session, [][]byte{file(ask, answer, late), second}, report.Verdict{Kept: 3, Altered: 1}},
		{"wire length altered", session, [][]byte{first, file(longer)}, report.Verdict{Kept: 3, Altered: 1}},
		{"bytes altered", session, [][]byte{first, file(cut)}, report.Verdict{Kept: 3, Lost: 1, Foreign: 1, Regrouped: 1}},
		{"not split", session, [][]byte{file(ask, answer, again, other)}, report.Verdict{Kept: 4, Regrouped: 2}},
		{"file cut short", session, [][]byte{first[:len(first)-1], second}, report.Verdict{Kept: 3, Lost: 1, Unreadable: 1, Regrouped: 1}},
		{"no header", session, [][]byte{first, second, nil}, report.Verdict{Kept: 4, Unreadable: 1}},
		{"flows", Rule{Group: "flow"}, [][]byte{file(ask, again), file(answer), second}, report.Verdict{Kept: 4}},
		{"hosts", Rule{Group: "host"}, [][]byte{first, second, file(ask, answer, again, other)}, report.Verdict{Kept: 8}},
		{"one host lost", Rule{Group: "host"}, [][]byte{first, second}, report.Verdict{Kept: 4, Lost: 4, Regrouped: 1}},
		{"nosplit wants ARP", Rule{Group: "nosplit"}, [][]byte{first, second}, report.Verdict{Kept: 4, Lost: 1}},
		{"filtered", Rule{Group: "session", Address: third, Port: 2}, [][]byte{second}, report.Verdict{Kept: 1}},
		{"filter ignored", Rule{Group: "session", Port: 3}, [][]byte{first, second}, report.Verdict{Kept: 1, Foreign: 3}},
		{"snapped", Rule{Group: "session", Port: 3, Cut: 40}, [][]byte{file(cut)}, report.Verdict{Kept: 1}},
		{"subset", Rule{Group: "session", Subset: true}, [][]byte{second}, report.Verdict{Kept: 1}},
		{"empty subset", Rule{Group: "session", Subset: true}, nil, report.Verdict{Lost: 5}},
		{"archive", Rule{Group: "nosplit"}, [][]byte{compressor.EncodeAll(file(other, arp, ask, answer, again), skippable)}, report.Verdict{Kept: 5}},
	} {
		if got := judge(t, input, test.rule, ".pcap", test.files...); got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
	}

	framed := func(data []byte) []byte {
		return append(binary.LittleEndian.AppendUint64(nil, uint64(len(data))), data...)
	}
	if got := judge(t, input, Rule{}, PipeExtension, slices.Concat(framed(first), framed(second))); got != (report.Verdict{Kept: 4, Lost: 1}) {
		t.Errorf("pipe: got %+v", got)
	}
}

func TestJudgePayloads(t *testing.T) {
	// The short frames are padded, and padding is not payload.
	input := inputFile(t, udp(t, 1, 1, 2, "ab"), udp(t, 2, 3, 2, "x"), udp(t, 3, 2, 1, "cd"), udp(t, 4, 4, 2, ""))
	payloads, rows := Rule{Group: "session", Content: Payloads}, Rule{Group: "session", Content: Rows, Cut: 3}
	const array = "\x93NUMPY\x01\x00\x03\x00{}\n"
	for _, test := range []struct {
		rule  Rule
		files []string
		want  report.Verdict
	}{
		{payloads, []string{"x", "abcd", ""}, report.Verdict{Kept: 2}},
		{payloads, []string{"abcd"}, report.Verdict{Kept: 1, Lost: 1}},
		{payloads, []string{"x", "cdab"}, report.Verdict{Kept: 1, Altered: 1}},
		{rows, []string{array + "abc" + "x\x00\x00" + "\x00\x00\x00"}, report.Verdict{Kept: 2}},
		{rows, []string{array + "ab\x00" + "x\x00\x00"}, report.Verdict{Kept: 1, Altered: 1}},
		{rows, []string{array + "abcx"}, report.Verdict{Lost: 2, Unreadable: 1}},
	} {
		var files [][]byte
		for _, text := range test.files {
			files = append(files, []byte(text))
		}
		if got := judge(t, input, test.rule, ".npy", files...); got != test.want {
			t.Errorf("%q: got %+v, want %+v", test.files, got, test.want)
		}
	}
}

func TestCompareCountsRandomFaults(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var want []wanted
		var got []item
		var truth report.Verdict
		for range random.IntN(50) {
			it := item{random.Uint64(), random.Uint64()}
			want = append(want, wanted{it, 1, 1})
			switch random.IntN(8) {
			case 0:
				truth.Lost++
			case 1:
				got, truth.Kept, truth.Duplicated = append(got, it, it), truth.Kept+1, truth.Duplicated+1
			case 2:
				got, truth.Altered = append(got, item{it.content, it.record + 1}), truth.Altered+1
			default:
				got, truth.Kept = append(got, it), truth.Kept+1
			}
		}
		random.Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
		if verdict := compare(want, got); verdict != truth {
			t.Fatalf("got %+v, want %+v", verdict, truth)
		}
	}
}

func TestPickedFiltersKeepSomeButNotAll(t *testing.T) {
	filters, found, err := PickFilters(inputFile(t, udp(t, 1, 1, 9, ""), udp(t, 2, 2, 9, ""), udp(t, 3, 9, 2, ""), udp(t, 4, 3, 9, "")))
	must(t, err)
	end := netip.MustParseAddrPort("10.0.0.2:2")
	if want := (Filters{end.Addr(), 2, end}); !found || filters != want {
		t.Errorf("got %v, %v; want %v", filters, found, want)
	}
}
