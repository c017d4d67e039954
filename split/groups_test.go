package split_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

func TestBucketNames(t *testing.T) {
	capture := testcap.Pcap(testcap.Packets(
		testcap.TCP("10.0.0.10:5000", "10.0.0.9:80", testcap.Segment{Flags: "S"}),
		testcap.Tagged(testcap.TCP("10.0.0.9:80", "10.0.0.10:5000", testcap.Segment{Flags: "SA"}), 7),
		testcap.UDP("[::1]:53", "[::1]:40000", nil),
		testcap.ICMP("10.0.0.2", "10.0.0.1", 8, 0, nil),
		testcap.IP("10.0.0.2", "10.0.0.1", 89, nil),
		testcap.ARP("10.0.0.1", "10.0.0.2"),
	))
	const web, dns = "TCP_10-0-0-9_80_10-0-0-10_5000", "UDP_--1_53_--1_40000"
	const webHosts, pair = "Host_10-0-0-10 Host_10-0-0-9", "HostPair_10-0-0-1_10-0-0-2"
	for _, test := range []struct {
		group   string
		options group.Options
		want    []string
	}{
		{"Session", group.Options{}, []string{web, web, dns, "", "", ""}},
		{"session", group.Options{All: true}, []string{web, web, dns, "ICMP_10-0-0-1_0_10-0-0-2_8", "IP89_10-0-0-1_10-0-0-2", "Other"}},
		{"session", group.Options{VLAN: true}, []string{web, web + "_VLAN7", dns, "", "", ""}},
		{"flow", group.Options{}, []string{"TCP_10-0-0-10_5000_10-0-0-9_80", web, dns, "_10-0-0-2__10-0-0-1_", "_10-0-0-2__10-0-0-1_", ""}},
		{"host", group.Options{}, []string{webHosts, "Host_10-0-0-9 Host_10-0-0-10", "Host_--1"}},
		{"hostpair", group.Options{}, []string{"HostPair_10-0-0-9_10-0-0-10", "HostPair_10-0-0-9_10-0-0-10", "HostPair_--1_--1", pair, pair, ""}},
		{"mac", group.Options{}, []string{"MAC_02000A00000A MAC_02000A000009", "MAC_02000A000009 MAC_02000A00000A", "MAC_020000000001"}},
		{"bssid", group.Options{}, []string{"", ""}},
		{"nosplit", group.Options{}, slices.Repeat([]string{"NoSplit"}, 6)},
		{"nosplit", group.Options{Compat: true}, append(slices.Repeat([]string{"NoSplit"}, 5), "")},
		{"seconds 1h", group.Options{}, slices.Repeat([]string{"Seconds_1699999200"}, 6)},
		{"packets=4", group.Options{}, []string{"Packets_0", "Packets_0", "Packets_0", "Packets_0", "Packets_1"}},
		{"bytes=180", group.Options{}, []string{"Bytes_0", "Bytes_0", "Bytes_1", "Bytes_1", "Bytes_2", "Bytes_2"}},
		{"client", group.Options{}, []string{"Client_10-0-0-10", "Client_10-0-0-10", "Client_--1", ""}},
		{"server", group.Options{}, []string{"Server_10-0-0-9", "Server_10-0-0-9", "Server_--1", ""}},
		{"service", group.Options{}, []string{"Service_80", "Service_80", "Service_53", ""}},
		{"vlan", group.Options{}, []string{"", "VLAN_7", ""}},
		{"interface", group.Options{}, slices.Repeat([]string{"Interface_0"}, 6)},
		// These numbers are a promise to users who shard across machines and releases.
		{"shards=1000", group.Options{}, []string{"Shard_525", "Shard_525", "Shard_406"}},
	} {
		g := parseGroup(t, test.group, test.options)
		got, account := name(t, capture, 1, split.Options{Group: g})
		for i, want := range test.want {
			if got.names[uint64(i)] != want {
				t.Errorf("%s %+v: packet %d went to %q, want %q", test.group, test.options, i, got.names[uint64(i)], want)
			}
			for _, bucketName := range strings.Fields(want) {
				if _, ok := g.ParseName(bucketName); !ok || len(bucketName) > g.LongestName() {
					t.Errorf("%s does not know its own name %s", test.group, bucketName)
				}
			}
		}
		if account.Read != 6 || account.Written != uint64(len(got.names)) || account.Written+account.TotalUnclassified() != 6 {
			t.Errorf("%s: the account is %+v", test.group, account)
		}
	}
}

func TestGroupsRefuseStrangersNames(t *testing.T) {
	for text, names := range map[string][]string{
		"session": {"", "Other", "notes", "TCP_10-0-0-2_80_10-0-0-1_5000", "TCP_10-0-0-1_080_10-0-0-2_5000", "TCP_10-0-0-1_80_10-0-0-2_70000",
			"TCP_10-0-0-1_80_10-0-0-2_5000_1", "TCP_10-0-0-1_80_10-0-0-2_5000_copy", "TCP_10-0-0-1_80_--1_5000", "Host_10-0-0-1"},
		"host":       {"Host_", "Host_10-0-0-256", "Host_mine", "HostPair_10-0-0-1_10-0-0-2", "Host_FE80--1"},
		"mac":        {"MAC_", "MAC_001122aabbcc", "MAC_001122AABBCCDD", "BSSID_001122AABBCC"},
		"seconds 60": {"Seconds_", "Seconds_+60", "Seconds_060", "Packets_0"},
	} {
		for _, stranger := range names {
			if _, ok := parseGroup(t, text, group.Options{}).ParseName(stranger); ok {
				t.Errorf("%s claims the name %q", text, stranger)
			}
		}
	}
}

// A name that gives its key back cannot be shared by two keys.
func TestNamesGiveTheirKeysBack(t *testing.T) {
	g := parseGroup(t, "flow", group.Options{})
	word := rapid.SampledFrom([]uint16{0, 0, 0, 0, 1, 2, 0x102, 0x255, 0xffff, 0xabc})
	address := rapid.Custom(func(t *rapid.T) (addr dissect.Addr) {
		for i := 2 * rapid.IntRange(0, 7).Draw(t, "zeros"); i < len(addr); i += 2 {
			w := word.Draw(t, "word")
			addr[i], addr[i+1] = byte(w>>8), byte(w)
		}
		return addr
	})
	check := func(t rapid.TB, key session.Key) {
		bucketName := string(g.AppendName(nil, &key))
		if got, ok := g.ParseName(bucketName); !ok || got != key {
			t.Fatalf("%s gives %+v, want %+v", bucketName, got, key)
		}
	}
	testcap.CheckProperty(t, func(t *rapid.T) {
		check(t, session.Key{
			Flow:       dissect.Flow{Src: address.Draw(t, "src"), Dst: address.Draw(t, "dst"), Version: 6, Protocol: dissect.TCP, Ports: dissect.RealPorts},
			VLAN:       [2]uint16{word.Draw(t, "outer"), word.Draw(t, "inner")},
			VNI:        uint32(word.Draw(t, "vni")),
			Interface:  uint32(word.Draw(t, "interface")),
			Generation: uint32(word.Draw(t, "generation")),
		})
	})
	for _, text := range []string{"::ffff:1.2.3.4", "::ffff:1:2:3:4", "::1.2.3.4", "::1:2:3:4", "::", "1:2:3::"} {
		check(t, session.Key{Flow: dissect.Flow{Src: netip.MustParseAddr(text).As16(), Version: 6}})
	}
}
