package dissect

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAgainstGopacket(t *testing.T) {
	wrappers := []func(etherType, packet string) string{
		func(etherType, packet string) string { return usual.ether(etherType, packet) },
		func(etherType, packet string) string { return usual.ether("88a8 0001 8100 0002", etherType, packet) },
		func(etherType, packet string) string { return usual.inGRE("2000", etherType, "00000001", packet) },
		func(etherType, packet string) string { return usual.inGRE("0000 6558", usual.ether(etherType, packet)) },
	}
	sessions := 0
	for i, p := range testcap.Random(1, 2000, 200) {
		frame := join(wrappers[i%len(wrappers)](hexOf(p.Frame[12:14]), hexOf(p.Frame[14:])))
		l := dissected(1, frame, TunnelDefault)
		got := "no session"
		if f := l.Flow; f.IsSession() {
			got = fmt.Sprintf("%s %v->%v %d->%d %x", ProtocolName(f.Protocol), f.SrcAddr(), f.DstAddr(), f.SrcPort, f.DstPort, frame[l.Payload:l.End])
			sessions++
		}
		if want := gopacketSession(frame); got != want {
			t.Fatalf("frame %x:\ngot  %s\nwant %s", frame, got, want)
		}
	}
	if sessions < 1000 {
		t.Errorf("only %d frames had a session", sessions)
	}
}

func gopacketSession(frame []byte) string {
	var hosts gopacket.Flow
	for _, layer := range gopacket.NewPacket(frame, layers.LinkTypeEthernet, gopacket.Default).Layers() {
		switch layer := layer.(type) {
		case gopacket.NetworkLayer:
			hosts = layer.NetworkFlow()
		case gopacket.TransportLayer:
			return fmt.Sprintf("%v %v %v %x", layer.LayerType(), hosts, layer.TransportFlow(), layer.LayerPayload())
		}
	}
	return "no session"
}

// The samples are written out byte by byte, so this shows that they are what
// their names say. Those marked "no oracle" are ones that tshark does not
// decode as they stand, or whose payload it ends elsewhere.
func TestSamplesAgainstTshark(t *testing.T) {
	var format testcap.Format
	var packets []testcap.Packet
	var names []string
	for _, s := range usual.samples() {
		if !strings.HasSuffix(s.name, "(no oracle)") && !strings.HasSuffix(s.name, "(tcpdump)") {
			packets = append(packets, testcap.Packet{Time: testcap.Start, Frame: join(s.frame), Interface: len(packets)})
			format.LinkTypes, names = append(format.LinkTypes, s.linkType), append(names, s.name)
		}
	}
	tshark := exec.Command(testcap.Tool(t, "tshark"), "-n", "-r", "-", "-o", "tcp.analyze_sequence_numbers:false",
		"-d", "l2tp.pw_type==0,eth", "-o", "l2tp.cookie_size:None", "-o", "l2tp.l2_specific:None",
		"-T", "fields", "-e", "tcp.payload", "-e", "udp.payload", "-e", "frame.protocols", "-E", "occurrence=l")
	tshark.Stdin = bytes.NewReader(format.Pcapng(packets))
	output, err := tshark.Output()
	lines := strings.Split(strings.TrimRight(string(output), "\r\n"), "\n")
	if err != nil || len(lines) != len(names) {
		t.Fatalf("tshark gave %d lines for %d frames: %v", len(lines), len(names), err)
	}
	for i, line := range lines {
		if !strings.Contains("\t"+line, "\t"+hexOf([]byte(usual.payload))+"\t") {
			t.Errorf("%s: tshark sees %s", names[i], line)
		}
	}
}
