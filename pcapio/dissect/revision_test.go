package dissect

import (
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// thirdRevisionSamples are the frames that the second revision did not see through.
func (c cast) thirdRevisionSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	return []sample{
		{name: "Cisco timestamp (no oracle)", linkType: 1, frame: c.ether("8988 00003c336080 0800", v4)},
		{name: "Cisco timestamp in ERSPAN (no oracle)", linkType: 1, frame: c.inGRE("0000 88be", c.ether("8988 00003c336080 8100 0005 86dd", v6))},
		{name: "Frame Relay of Cisco", linkType: 107, frame: "1861 0800" + v4},
		{name: "Frame Relay", linkType: 107, frame: "1861 03cc" + v4},
		{name: "Frame Relay with a long address", linkType: 107, frame: "18600001 038e" + v6},
		{name: "Frame Relay with SNAP", linkType: 107, frame: "1861 0300 80 000000 0800" + v4},
		{name: "Frame Relay, bridged", linkType: 107, frame: "1861 0300 80 0080c2 0007" + c.ether("0800", v4)},
		{name: "Frame Relay with PPP", linkType: 107, frame: "1861 03cf 0021" + v4},
		{name: "Frame Relay with direction (no oracle)", linkType: 206, frame: "01 1861 86dd" + v6},
		{name: "Frame Relay in GRE", linkType: 1, frame: c.inGRE("0000 6559 1861 03cc", v4)},
		{name: "pktmon's 802.11 (no oracle)", linkType: 1, frame: c.toDS("0801") + snap4 + v4},
		{name: "pktmon's decrypted 802.11 (no oracle)", linkType: 1, frame: c.toDS("8841") + "0000" + snap6 + v6},
	}
}

func TestEthernetThatStartsLikeWifiStaysEthernet(t *testing.T) {
	// Its destination is a control field, its checksum and source are a SNAP header, and its
	// destination address and ports are the start of an IP packet.
	frame := testcap.TCP("3.0.0.0:17664", "8.0.69.0:80", testcap.Segment{Flags: "A", Payload: make([]byte, 40)})
	copy(frame, join("0801"))
	copy(frame[22:], join("4006 aaaa"))
	var layers Layers
	dissectGeneral(linkEthernet, frame, TunnelDefault, &layers)
	if layers.IP != ethernetSize || layers.Flow.DstPort != 80 || ChangedSince(2, linkEthernet, frame) {
		t.Errorf("got %+v", layers)
	}
	if _, isWifi := BSSID(linkEthernet, frame); isWifi {
		t.Error("the frame has a BSSID")
	}
}

func TestMislabelledWifiHasItsOwnAddresses(t *testing.T) {
	// Where Ethernet has its type, 802.11 has the middle of the sender's address.
	for _, sender := range []string{"02a1b1c1d1e1", "02a10800d1e1", "02a10040d1e1", "02a18100d1e1"} {
		c := usual
		c.srcMAC = sender
		frame := join(c.toDS("0801"), snap4, c.tcp4())
		var layers Layers
		Dissect(linkEthernet, frame, TunnelDefault, &layers)
		src, dst, _ := MACs(linkEthernet, frame)
		if layers.Flow.DstPort != 40001 || hexOf(src[:]) != sender || hexOf(dst[:]) != c.dstMAC {
			t.Errorf("from %s: got %x > %x and %+v", sender, src, dst, layers.Flow)
		}
	}
}
