package main

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// visitFrames are the five packets of a visit to shop.example.
func visitFrames() [][]byte {
	const client, server = "10.20.0.7:50100", "198.51.100.9:80"
	return slices.Concat(testcap.Handshake(client, server),
		[][]byte{testcap.TCP(client, server, testcap.Segment{Flags: "A", Seq: 1, Ack: 1})},
		testcap.Segments(client, server, testcap.HTTPRequest("shop.example"), 1000),
		testcap.Segments(server, client, []byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"), 1000))
}

// eachWrapped returns what each wrapper makes of the first frame, then of the second, and so on.
func eachWrapped(frames [][]byte, wrappers ...func([]byte) []byte) (wrapped [][]byte) {
	for _, frame := range frames {
		for _, wrap := range wrappers {
			wrapped = append(wrapped, wrap(frame))
		}
	}
	return wrapped
}

func erspanMirror(frame []byte) []byte { return testcap.InERSPAN("192.0.2.1", frame) }
func vxlanMirror(frame []byte) []byte  { return testcap.InVXLAN("192.0.2.1:50000", frame) }

func pcapFileOf(t *testing.T, frames [][]byte) string {
	return testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Packets(frames...)))
}

func framesWritten(t *testing.T, args ...string) [][]byte {
	return testcap.Read(t, succeed(t, append(args, "-w", "-")...)).Frames()
}

func TestWrappedPacketsAreSelectedAndMasked(t *testing.T) {
	for name, wrap := range map[string]func([]byte) []byte{
		"Cisco's timestamp in ERSPAN": func(frame []byte) []byte { return erspanMirror(testcap.WithCiscoTime(frame)) },
		"pktmon's 802.11":             testcap.AsWifi,
	} {
		input := testcap.WriteTemp(t, "in.pcapng", testcap.Pcapng(testcap.Packets(eachWrapped(visitFrames(), wrap)...)))
		frames := framesWritten(t, input, "-ip", "10.20.0.7", "--mask", "mac,ip")
		all := slices.Concat(frames...)
		if len(frames) != 5 || bytes.Contains(all, []byte{10, 20, 0, 7}) || !bytes.Contains(all, []byte("shop.example")) {
			t.Errorf("%s: got %x", name, frames)
		}
	}
}

func TestDedupDropsMirroredAndRemarkedCopies(t *testing.T) {
	remarked := func(frame []byte) []byte {
		frame = slices.Clone(frame)
		frame[15] = 0x68
		return testcap.Tagged(frame, 20)
	}
	for name, wrappers := range map[string][]func([]byte) []byte{
		"VXLAN": {vxlanMirror, func(frame []byte) []byte { return testcap.InVXLAN("192.0.2.3:50001", frame) }},
		"DSCP":  {func(frame []byte) []byte { return testcap.Tagged(frame, 10) }, remarked},
	} {
		packets := testcap.Packets(eachWrapped(visitFrames(), wrappers...)...)
		for i := range packets {
			packets[i].Time = testcap.Start.Add(time.Duration(i) * 200 * time.Microsecond)
		}
		got := framesWritten(t, testcap.WriteTemp(t, "in.pcap", testcap.Pcap(packets)), "--dedup")
		if !slices.EqualFunc(got, eachWrapped(visitFrames(), wrappers[0]), bytes.Equal) {
			t.Errorf("%s: %d packets are left", name, len(got))
		}
	}
}

// twoVLANs has a connection on each of two VLANs with the same ends, whose segments alternate.
func twoVLANs(first, second []byte, size int) (frames [][]byte) {
	send := func(vlan byte, flags string, seq int, payload []byte) {
		segment := testcap.Segment{Flags: flags, Seq: uint32(seq), Payload: payload}
		frames = append(frames, testcap.Tagged(testcap.TCP("10.0.0.1:5000", "10.0.0.2:80", segment), vlan))
	}
	send(10, "S", 0, nil)
	send(20, "S", 5000, nil)
	for at := 0; at < len(first); at += size {
		send(10, "A", 1+at, first[at:min(at+size, len(first))])
		send(20, "A", 5001+at, second[at:min(at+size, len(second))])
	}
	return frames
}

func TestTwoVLANsWithTheSameEndsLoseNoByte(t *testing.T) {
	input := pcapFileOf(t, twoVLANs([]byte("AAAAaaaa"), []byte("BBBBbbbb"), 4))
	for _, kind := range []string{"stream", "conversation"} {
		dir := filepath.Join(t.TempDir(), "out")
		succeed(t, input, "-y", kind, "-o", dir)
		var got []string
		for _, data := range treeOf(t, dir) {
			got = append(got, string(data))
		}
		if !slices.Equal(got, []string{"AAAAaaaaBBBBbbbb"}) {
			t.Errorf("-y %s: got %q", kind, got)
		}
	}
	for text, want := range map[string]int{"AAAA": 6, "AAaa": 6, "BBbb": 6, "AABB": 0, "aaBB": 0} {
		if got := len(framesWritten(t, input, "--contains", text)); got != want {
			t.Errorf("--contains %s: got %d packets", text, got)
		}
	}
}

func TestBothOfTwoVLANsHaveTheirNames(t *testing.T) {
	hello := func(name string) []byte { return testcap.Hello{Name: name}.Record() }
	for _, message := range []func(string) []byte{hello, testcap.HTTPRequest} {
		for _, size := range []int{20, 2000} {
			input := pcapFileOf(t, twoVLANs(message("one.example"), message("two.example"), size))
			if got := succeed(t, "list", input, "--columns", "names"); !bytes.Contains(got, []byte("one.example")) || !bytes.Contains(got, []byte("two.example")) {
				t.Errorf("in segments of %d bytes, the names are %s", size, got)
			}
		}
	}
}
