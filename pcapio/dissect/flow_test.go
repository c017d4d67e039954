package dissect

import (
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func flowOf(frame []byte) *Flow { return &dissected(1, frame, TunnelDefault).Flow }

func TestSessionPutsTheLowerEndFirst(t *testing.T) {
	for _, ends := range [][2]string{
		{"9.255.0.1:9", "10.0.0.1:1"},
		{"10.0.0.1:255", "10.0.0.1:256"},
		{"[2001:db8::ff]:9", "[2001:db8::100]:1"},
		{"[2001:db8::9]:9", "[fe80::1]:1"},
	} {
		up, down := flowOf(testcap.UDP(ends[0], ends[1], nil)), flowOf(testcap.UDP(ends[1], ends[0], nil))
		if up.Reversed() || !down.Reversed() || up.Session() != *up || down.Session() != *up {
			t.Errorf("%v: the sessions are %s and %s", ends, describe(up.Session()), describe(down.Session()))
		}
	}
}

// The identifiers are those of the Community ID specification's baseline.
func TestCommunityID(t *testing.T) {
	const a, b = "fe80::200:86ff:fe05:80da", "fe80::260:97ff:fe07:69ea"
	for want, frames := range map[string][][]byte{
		"1:LQU9qZlK+B5F3KDmev6m5PMibrg=": {
			testcap.TCP("128.232.110.120:34855", "66.35.250.204:80", testcap.Segment{}),
			testcap.TCP("66.35.250.204:80", "128.232.110.120:34855", testcap.Segment{}),
		},
		"1:d/FP5EW3wiY1vCndhwleRRKHowQ=": {testcap.UDP("192.168.1.52:54585", "8.8.8.8:53", nil)},
		"1:X0snYXpgwiv9TZtqg64sgzUn6Dk=": {testcap.ICMP("192.168.0.89", "192.168.0.1", 8, 0, nil), testcap.ICMP("192.168.0.1", "192.168.0.89", 0, 0, nil)},
		"1:dGHyGvjMfljg6Bppwm3bg0LO8TY=": {testcap.ICMP(a, b, 135, 0, nil), testcap.ICMP(b, a, 136, 0, nil)},
		"1:2ObVBgIn28oZvibYZhZMBgh7WdQ=": {testcap.ICMP("3ffe:501:1800:2345::2", "3ffe:507:0:1:200:86ff:fe05:80da", 3, 0, nil)},
		"":                               {testcap.ARP("10.0.0.1", "10.0.0.2")},
	} {
		for _, frame := range frames {
			if got := flowOf(frame).CommunityID().String(); got != want {
				t.Errorf("%s: got %s, want %s", describe(*flowOf(frame)), got, want)
			}
		}
	}
}

func TestParseCommunityID(t *testing.T) {
	const text = "1:d/FP5EW3wiY1vCndhwleRRKHowQ="
	for _, spelling := range []string{text, text[:len(text)-1], `1:d\/FP5EW3wiY1vCndhwleRRKHowQ=`, "1:77f14fe445b7c22635bc29dd87095e451287a304"} {
		if id, err := ParseCommunityID(spelling); err != nil || id.String() != text {
			t.Errorf("%s: got %s, %v", spelling, id, err)
		}
	}
	for _, wrong := range []string{"", "1:", text[2:], "2" + text[1:], text[:20], text + "AAAA"} {
		if id, err := ParseCommunityID(wrong); err == nil {
			t.Errorf("%q: got %s", wrong, id)
		}
	}
}

func TestProtocolNamesReadBack(t *testing.T) {
	for number := range 256 {
		name := strings.ToLower(ProtocolName(uint8(number)))
		if got, ok := ProtocolNumber(name); !ok || int(got) != number {
			t.Errorf("%s: got %d, %t", name, got, ok)
		}
	}
	for _, wrong := range []string{"", "ip", "ip6", "ipv6", "47", "IP256", "arp"} {
		if got, ok := ProtocolNumber(wrong); ok {
			t.Errorf("%q: got %d", wrong, got)
		}
	}
}

func BenchmarkCommunityID(b *testing.B) {
	flow := flowOf(testcap.UDP("10.0.0.2:1", "10.0.0.1:2", nil))
	b.ReportAllocs()
	for b.Loop() {
		flow.CommunityID()
	}
}

func BenchmarkSetSession(b *testing.B) {
	var flows, sessions [1024]Flow
	for i, p := range testcap.Random(1, len(flows), 100) {
		flows[i] = *flowOf(p.Frame)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(flows) {
		sessions[i].SetSession(&flows[i])
	}
}
