package filter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// windows reads and dissects a capture, in batches of about batchBytes.
func windows(t testing.TB, capture []byte, tunnel dissect.Tunnel, batchBytes int) []*session.Batch {
	t.Helper()
	reader, err := pcapio.NewReader(context.Background(), pcapio.NewInput("test", bytes.NewReader(capture)), pcapio.ReadOptions{BatchBytes: batchBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var all []*session.Batch
	for {
		var batch pcapio.Batch
		if err := reader.Next(context.Background(), &batch); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		w := &session.Batch{Batch: pcapio.Batch{First: batch.First}, Layers: make([]dissect.Layers, len(batch.Packets))}
		for i, p := range batch.Packets {
			w.Packets = append(w.Packets, pcapio.Packet{Record: slices.Clone(p.Record), Interface: p.Interface})
			dissect.Dissect(p.Interface.LinkType, p.Frame(), tunnel, &w.Layers[i])
		}
		batch.Release()
		all = append(all, w)
	}
}

func selectIn(m *Matcher, w *session.Batch) {
	m.Screen(w)
	m.Select(w)
}

// kept returns the numbers, from 0, of the packets that a matcher selects.
func kept(m *Matcher, all []*session.Batch) []uint64 {
	var numbers []uint64
	for _, w := range all {
		selectIn(m, w)
		for _, i := range w.Selected {
			numbers = append(numbers, w.Number(int(i)))
		}
	}
	return numbers
}

func inGRE(frame []byte) []byte {
	return testcap.IP("192.0.2.1", "192.0.2.2", 47, slices.Concat([]byte{0, 0}, frame[12:]))
}

func TestSelections(t *testing.T) {
	syn := testcap.TCP("10.0.0.1:1000", "10.0.0.2:80", testcap.Segment{Flags: "S"})
	capture := testcap.Pcap(testcap.Packets(
		syn,                                 // 0
		testcap.ARP("10.0.0.1", "10.0.0.2"), // 1
		testcap.UDP("[2001:db8::1]:53", "[a00:1::]:2000", nil),                                             // 2
		testcap.Tagged(testcap.TCP("10.0.0.2:80", "10.0.0.1:1000", testcap.Segment{Flags: "A"}), 100, 200), // 3
		testcap.ICMP("10.0.1.1", "10.0.0.2", 53, 80, nil),                                                  // 4
		inGRE(syn),                             // 5
		testcap.InVXLAN("192.0.2.1:5000", syn), // 6
		testcap.Tagged(testcap.ARP("10.0.0.3", "10.0.0.4"), 200), // 7
	))
	for _, test := range []struct {
		options string
		tunnel  dissect.Tunnel
		want    []uint64
	}{
		{options: "ip 10.0.0.1", want: []uint64{0, 3, 5}},
		{options: "ip 192.0.2.2", want: []uint64{5, 6}},
		{options: "ip ::/0", want: []uint64{2}},
		{options: "ip 0.0.0.0/0; ip 10.0.0.0/8", want: []uint64{0, 3, 4, 5, 6}},
		{options: "ip 10.0.0.1", tunnel: dissect.TunnelOuter, want: []uint64{0, 3}},
		{options: "port 80; port 53", want: []uint64{0, 2, 3, 5}},
		{options: "port 0", want: nil},
		{options: "port 80; ip 192.0.2.0/24", want: []uint64{5}},
		{options: "port 80; ip 192.0.2.0/24", tunnel: dissect.TunnelInner, want: []uint64{5, 6}},
		{options: "port 4789", tunnel: dissect.TunnelInner, want: []uint64{6}},
		{options: "proto tcp", want: []uint64{0, 3, 5}},
		{options: "proto gre,icmp,0", want: []uint64{4, 5}},
		{options: "since 1700000000.002; until 1700000000.004", want: []uint64{2, 3}},
		{options: "packet 8,1-3,2", want: []uint64{0, 1, 2, 7}},
		{options: "id 0", want: []uint64{0, 3, 5}},
		{options: "id 3,1,1,99", want: []uint64{1, 4, 7}},
		{options: "id 2; proto udp", want: []uint64{2}},
		{options: "community-id " + windows(t, capture, dissect.TunnelDefault, 0)[0].Layers[0].Flow.CommunityID().String(), want: []uint64{0, 3, 5}},

		{options: "f host 10.0.0.1", want: []uint64{0, 1, 3, 5}},
		{options: "f host 192.0.2.1 and tcp dst port 80", want: []uint64{5}},
		{options: "f src and dst net 10 and tcp[tcpflags] = tcp-syn", tunnel: dissect.TunnelInner, want: []uint64{0, 5, 6}},
		{options: "f udp port 4789", tunnel: dissect.TunnelInner, want: []uint64{6}},
		{options: "f not tcp", want: []uint64{1, 2, 4, 6, 7}},
		{options: "f tcp", tunnel: dissect.TunnelOuter, want: []uint64{0, 3}},
		{options: "f ip proto gre", want: []uint64{5}},
		{options: "f arp", want: []uint64{1, 7}},
		{options: "f ether proto 0x8100", want: []uint64{3, 7}},
		{options: "f vlan 200", want: []uint64{7}},
		{options: "f vlan 100 and vlan 200 and port 80", want: []uint64{3}},
		{options: "f vlan and vlan", want: []uint64{3}},
		{options: "f vlan 100 or vlan 200", want: []uint64{3, 7}},
		{options: "f not vlan 100 and not vlan 200 and arp", want: []uint64{1}},
		{options: "f arp; f icmp; packet 3-", want: []uint64{4, 7}},
	} {
		for _, batchBytes := range []int{64, 0} {
			matcher := selection(t, test.options).Matcher(test.tunnel)
			if got := kept(matcher, windows(t, capture, test.tunnel, batchBytes)); !slices.Equal(got, test.want) {
				t.Errorf("%s at depth %d: got %v, want %v", test.options, test.tunnel, got, test.want)
			}
		}
	}
}

func TestLaterFragmentOfATunnelIsSelectedByBothHeaders(t *testing.T) {
	fragments := testcap.Fragment(inGRE(testcap.TCP("10.0.0.1:1000", "10.0.0.2:80", testcap.Segment{Payload: make([]byte, 50)})), 1, 64)
	all := windows(t, testcap.Pcap(testcap.Packets(fragments...)), dissect.TunnelDefault, 0)
	all[0].Layers[1].Flow = all[0].Layers[0].Flow // as the pipeline does
	for options, count := range map[string]int{
		"ip 10.0.0.1": 2, "ip 192.0.2.1": 2, "port 80": 2, "proto gre": 2,
		"f src 10.0.0.1 and dst 192.0.2.2 and tcp": 2, "f dst 10.0.0.1 or udp or ip6": 0, "f port 80": 1,
	} {
		if got := kept(selection(t, options).Matcher(dissect.TunnelDefault), all); len(got) != count {
			t.Errorf("%s: got %v, want %d packets", options, got, count)
		}
	}
}

func TestSessionsStandForIDs(t *testing.T) {
	all := windows(t, testcap.Pcap(testcap.Random(1, 500, 20)), dissect.TunnelDefault, 1000)
	var sessions []dissect.Flow
	for _, w := range all {
		for _, l := range w.Layers {
			if !slices.Contains(sessions, l.Flow.Session()) {
				sessions = append(sessions, l.Flow.Session())
			}
		}
	}
	for id, session := range sessions {
		byID, byFlow := selection(t, fmt.Sprint("id ", id)).Matcher(dissect.TunnelDefault), (&Selection{Sessions: NewSessionSet(session)}).Matcher(dissect.TunnelDefault)
		if !byID.Ordered() || byFlow.Ordered() || !byFlow.MatchesFlow(&session) || byFlow.MatchesFlow(&sessions[(id+1)%len(sessions)]) {
			t.Fatalf("session %d: the matchers describe themselves wrongly", id)
		}
		if got, want := kept(byID, all), kept(byFlow, all); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("session %d: its number selects %v, and its flow %v", id, got, want)
		}
	}
}

func TestNetworksAgainstNetip(t *testing.T) {
	addresses := rapid.Custom(func(t *rapid.T) netip.Addr {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 128, 255}), size, size).Draw(t, "bytes"))
		return addr
	})
	testcap.CheckProperty(t, func(t *rapid.T) {
		var s Selection
		for _, addr := range rapid.SliceOfN(addresses, 1, 12).Draw(t, "networks") {
			s.Networks = append(s.Networks, netip.PrefixFrom(addr, rapid.IntRange(1, addr.BitLen()).Draw(t, "length")))
		}
		matcher := s.Matcher(dissect.TunnelDefault)
		for _, addr := range rapid.SliceOfN(addresses, 20, 20).Draw(t, "addresses") {
			flow := dissect.Flow{Version: 6}
			if addr.Is4() {
				flow.Version = 4
			}
			copy(flow.Src[:], addr.AsSlice())
			flow.Dst = flow.Src
			if want := slices.ContainsFunc(s.Networks, func(p netip.Prefix) bool { return p.Contains(addr) }); matcher.MatchesFlow(&flow) != want {
				t.Fatalf("%v in %v: want %t", addr, s.Networks, want)
			}
		}
	})
}

var costly = []string{
	"port 443", "ip 10.0.0.0/24", "proto udp", "since 1700000001", "packet 100-200", "id 5",
	"community-id 1:LQU9qZlK+B5F3KDmev6m5PMibrg=", "f tcp port 443 and not net 10.0.0.0/8", "f tcp[13] & 2 != 0", "f vlan",
}

func TestSelectDoesNotAllocate(t *testing.T) {
	w := windows(t, testcap.Pcap(testcap.Random(1, 500, 20)), dissect.TunnelDefault, 0)[0]
	for _, options := range costly {
		matcher := selection(t, options).Matcher(dissect.TunnelDefault)
		if count := testing.AllocsPerRun(2, func() { selectIn(matcher, w) }); count != 0 {
			t.Errorf("%s: %v allocations", options, count)
		}
	}
}

func BenchmarkSelect(b *testing.B) {
	w := windows(b, testcap.Pcap(testcap.Random(1, 8000, 100)), dissect.TunnelDefault, 0)[0]
	for _, options := range costly {
		b.Run(options, func(b *testing.B) {
			matcher := selection(b, options).Matcher(dissect.TunnelDefault)
			b.ReportAllocs()
			for b.Loop() {
				selectIn(matcher, w)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(w.Packets)), "ns/packet")
		})
	}
}
