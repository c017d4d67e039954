package dissect

import (
	"bytes"
	"testing"
)

// decapsulated returns "" if the frame stays as it is.
func decapsulated(linkType uint16, frame ...string) string {
	b := join(frame...)
	inner, _ := Decapsulate(nil, linkType, b, uint32(len(b)), TunnelDefault)
	return hexOf(inner.Frame)
}

func TestDecapsulatingLeavesTheInnerSessionAndNoTunnel(t *testing.T) {
	for _, s := range usual.samples() {
		frame := join(s.frame)
		var before, after Layers
		Dissect(s.linkType, frame, TunnelInner, &before)
		inner, ok := Decapsulate(nil, s.linkType, frame, uint32(len(frame)), TunnelDefault)
		if ok != (before.IP != before.OuterIP) {
			t.Errorf("%s: decapsulated is %t", s.name, ok)
		}
		if !ok {
			continue
		}
		Dissect(s.linkType, inner.Frame, TunnelOuter, &after)
		if after.Flow != before.Flow || !bytes.Equal(inner.Frame[after.IP:], frame[before.IP:before.End]) ||
			int(inner.WireLength) != len(inner.Frame) {
			t.Errorf("%s: got %+v", s.name, inner)
		}
	}
}

func TestDecapsulatedFrames(t *testing.T) {
	c, outer := usual, usual
	outer.srcMAC, outer.dstMAC = "020000000001", "020000000002"
	v4, v6, vxlan := c.tcp4(), c.udp6(), "08000000 00002a00"
	tagged, sixIn4 := c.ether("8100 0005 0800", v4), c.in4(protocolIPv6, v6)
	mirrored, lldp := c.in4(protocolGRE, "0000 88be", tagged), c.ether("88cc", zeros(46))
	cooked, body := "0000 0001 0006"+c.srcMAC+"0000", snap4+v4
	subframe := c.ether(sizeOf(body, 0), body)
	for _, test := range []struct {
		name        string
		linkType    uint16
		frame, want string
	}{
		{"a trailer", 1, outer.inUDP("4789", vxlan, tagged) + "deadbeef", tagged},
		{"Cisco's timestamp", 1, outer.inUDP("4789", vxlan, c.ether("8100 0005 8988 010203040506 0800", v4)), tagged},
		{"no IP inside", 1, outer.inUDP("4789", vxlan, lldp), lldp},
		{"bare IP", 1, outer.ether("8100 0007 0800", sixIn4), outer.ether("8100 0007 86dd", v6)},
		{"bare IP in a mirror", 1, outer.inUDP("4789", vxlan, c.ether("0800", sixIn4)), c.ether("86dd", v6)},
		{"802.11", 1, outer.inUDP("5247", "00100300 00000000", c.toDS("0801"), body, "deadbeef"), c.ether("0800", v4)},
		{"under PPPoE", 1, c.ether("8864 1100 0001", sizeOf(sixIn4, 2), "0021", sixIn4), c.ether("86dd", v6)},
		{"cooked", 113, cooked + "0800" + mirrored, cooked + "8100 0005 0800" + v4},
		{"cooked v2", 276, "0800" + zeros(18) + sixIn4, "86dd" + zeros(18) + v6},
		{"raw", 101, mirrored, v4},
		{"loopback", 0, "02000000" + sixIn4, "18000000" + v6},
		{"PPPoE", 51, "1100 0001" + sizeOf(sixIn4, 2) + "0021" + sixIn4, "1100 0001" + sizeOf(v6, 2) + "0057" + v6},
		{"Frame Relay", 107, "1861 03cc" + sixIn4, "1861 038e" + v6},
		{"NFLOG", 239, "02000000" + sizeOf(sixIn4, 4) + "0009" + sixIn4, "0a000000" + sizeOf(v6, 4) + "0009" + v6},
		{"ERF", 197, erfRecord("02", "", "0000", c.ether("0800", mirrored)), erfRecord("02", "", "0000", tagged)},
		{"radiotap", 127, "0000 0900 02000000 10" + withFCS(c.toDS("0801"), snap4, sixIn4), "0000 0900 02000000 10" + withFCS(c.toDS("0801"), snap6, v6)},

		{"other traffic on the port", 1, c.inUDP("4789", "1f2e 8180 0001 0001", zeros(40)), ""},
		{"no IP for a raw link", 101, c.in4(protocolGRE, "0000 88be", lldp), ""},
		{"PPP's own messages", 1, c.inUDP("1701", "0002 0007 0009 ff03 c021 09010008 00000000"), ""},
		{"a first fragment", 1, patch(c.inUDP("4789", vxlan, tagged), 20, "2000"), ""},
		{"a fragment of CAPWAP", 1, c.inUDP("5247", "00100280 00010000", tagged), ""},
		{"two subframes", 1, c.inGRE("0000 8200", c.toDS("8801"), "8000", subframe, zeros(-len(join(subframe))&3), subframe), ""},
	} {
		if got := decapsulated(test.linkType, test.frame); got != hexOf(join(test.want)) {
			t.Errorf("%s: got %s", test.name, got)
		}
	}
}

func TestASnappedFrameKeepsItsInnerLengthOnTheWire(t *testing.T) {
	inner := join(usual.ether("0800", usual.tcp4()))
	frame := join(usual.inUDP("4789", "08000000 00002a00", hexOf(inner)), "deadbeef")
	got, _ := Decapsulate(nil, linkEthernet, frame[:96], uint32(len(frame)), TunnelDefault)
	if !bytes.Equal(got.Frame, inner[:46]) || int(got.WireLength) != len(inner) {
		t.Errorf("got %+v", got)
	}
}

func FuzzDecapsulate(f *testing.F) {
	for _, s := range usual.samples() {
		f.Add(s.linkType, join(s.frame))
	}
	f.Add(uint16(linkEthernet), join(patch(usual.inGRE("0000 0800", usual.tcp4()), 20, "2000")))
	f.Fuzz(func(t *testing.T, linkType uint16, frame []byte) {
		before := bytes.Clone(frame)
		inner, ok := Decapsulate(nil, linkType, frame, uint32(len(frame))+9, TunnelDefault)
		if ok && int(inner.WireLength) < len(inner.Frame) {
			t.Errorf("got %+v", inner)
		}
		if original, isIP := Original(linkType, frame, TunnelDefault); isIP && len(original) < ipv4Size {
			t.Errorf("the original is %x", original)
		}
		if !bytes.Equal(frame, before) {
			t.Error("the frame was changed")
		}
		MakeWhole(linkType, before, uint32(len(frame)))
	})
}
