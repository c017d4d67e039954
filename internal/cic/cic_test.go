package cic_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

var ends = [2]string{"10.0.0.2:5000", "10.0.0.1:80"}

func (p sent) frame(isTCP bool) []byte {
	const tcpStart, flagsOffset, windowOffset = 34, 13, 14
	payload := make([]byte, p.size)
	if !isTCP {
		return testcap.UDP(ends[p.end], ends[1-p.end], payload)
	}
	frame := testcap.TCP(ends[p.end], ends[1-p.end], testcap.Segment{Seq: p.seq, Ack: p.ack, Payload: payload})
	for _, flag := range p.flags {
		frame[tcpStart+flagsOffset] |= 1 << strings.IndexRune("FSRPAUEC", flag)
	}
	binary.BigEndian.PutUint16(frame[tcpStart+windowOffset:], uint16(p.window))
	return frame
}

func flowsOf(t interface{ Fatal(...any) }, packets []testcap.Packet, o capsplit.Options) (flows []capsplit.Session) {
	o.Columns = "cic"
	for flow, err := range capsplit.Reader("test", bytes.NewReader(testcap.Pcap(packets))).Sessions(context.Background(), o) {
		if err != nil {
			t.Fatal(err)
		}
		flows = append(flows, flow)
	}
	return flows
}

func drawConversation(t *rapid.T, isTCP bool) (packets []sent) {
	usualGaps := slices.Repeat([]float64{1, 700, 20_000}, 8)
	gaps := rapid.SampledFrom(append(usualGaps, second, second+1, 5*second, 5*second+1, 40*second, 120*second, 130*second))
	flags := rapid.SampledFrom(strings.Fields("A A A A PA PA S SA FA FA F R RA FR UA SEC AE"))
	p := sent{header: 8}
	for range rapid.IntRange(1, 60).Draw(t, "packets") {
		p.time += gaps.Draw(t, "gap")
		p.end ^= rapid.IntRange(0, 3).Draw(t, "turn") / 3
		p.size = rapid.SampledFrom([]int{10, 0, 10, 300}).Draw(t, "size")
		if isTCP {
			p.header, p.flags, p.window = 20, flags.Draw(t, "flags"), 100*rapid.IntRange(0, 2).Draw(t, "window")
			p.seq, p.ack = 10*rapid.Uint32Range(0, 4).Draw(t, "seq")-20, rapid.Uint32Range(0, 2).Draw(t, "ack")-1
		}
		packets = append(packets, p)
	}
	return packets
}

func TestFeaturesEqualThoseOfAModel(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		isTCP := rapid.IntRange(0, 3).Draw(t, "protocol") < 3
		conversation := drawConversation(t, isTCP)
		var packets []testcap.Packet
		for _, p := range conversation {
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(p.time) * time.Microsecond), Frame: p.frame(isTCP)})
		}
		o := capsplit.Options{Threads: rapid.IntRange(1, 4).Draw(t, "threads")}
		timeout := 120 * second
		if rapid.Bool().Draw(t, "has a timeout") {
			o.Active, timeout = 6*time.Second, 6*second
		}
		got, want := flowsOf(t, packets, o), modelFlows(conversation, isTCP, timeout)
		if len(got) != len(want) {
			t.Fatalf("there are %d flows, want %d", len(got), len(want))
		}
		for i, flow := range got {
			if flow.Source.String() != ends[want[i].source] {
				t.Errorf("flow %d has the source %s", i, flow.Source)
			}
			expected := want[i].features()
			expected["Protocol"] = map[bool]float64{true: 6, false: 17}[isTCP]
			for name, value := range flow.Features {
				if wanted, found := expected[name]; !found || !(math.Abs(value-wanted) <= 1e-6+1e-9*math.Abs(wanted)) {
					t.Errorf("flow %d has %s %v, want %v", i, name, value, wanted)
				}
			}
		}
	})
}

func TestRetransmissionsAreFoundInLongFlows(t *testing.T) {
	var frames [][]byte
	add := func(seq, ack uint32) {
		frames = append(frames, sent{flags: "A", seq: seq * 10, ack: ack, size: 10}.frame(true))
	}
	for i := range uint32(200) { // each with an acknowledgement of its own
		add(i, i)
	}
	add(190, 190)
	for i := range uint32(5000) {
		add(200+i, 200)
	}
	add(201, 200)
	if got := flowsOf(t, testcap.Packets(frames...), capsplit.Options{})[0].Features["Fwd TCP Retrans. Count"]; got != 2 {
		t.Errorf("%v retransmissions were found, want 2", got)
	}
}

func TestFragmentsStayWithTheirFlow(t *testing.T) {
	frames := testcap.Fragment(testcap.UDP(ends[0], ends[1], make([]byte, 1000)), 1, 400)
	flows := flowsOf(t, testcap.Packets(frames...), capsplit.Options{})
	got := flows[0].Features
	if len(flows) != 1 || got["Total Fwd Packet"] != 3 || got["Total Length of Fwd Packet"] != 1000 || got["Fwd Header Length"] != 8 {
		t.Errorf("the flows are %v", flows)
	}
}

func FuzzFeaturesAreFinite(f *testing.F) {
	f.Add(sent{flags: "S", size: 5}.frame(true), testcap.ICMP("10.0.0.1", "10.0.0.2", 3, 1, nil), int32(0))
	f.Add(sent{size: 5}.frame(false), testcap.IP("2001:db8::1", "2001:db8::2", 132, make([]byte, 20)), int32(-7))
	f.Fuzz(func(t *testing.T, first, other []byte, gap int32) {
		packets := testcap.Packets(first, other, first)
		for i := range packets {
			packets[i].Time = testcap.Start.Add(time.Duration(i) * time.Duration(gap) * time.Millisecond)
		}
		in := capsplit.Reader("test", bytes.NewReader(testcap.Pcap(packets)))
		for flow, err := range in.Sessions(t.Context(), capsplit.Options{Columns: "cic"}) {
			if err != nil {
				t.Skip(err)
			}
			for name, value := range flow.Features {
				if math.IsNaN(value) || math.IsInf(value, 0) {
					t.Errorf("%s is %v", name, value)
				}
			}
		}
	})
}
