package testcap

import (
	"bytes"
	"testing"
)

func TestCapturesReadBack(t *testing.T) {
	want := Random(1, 200, 10)
	for _, f := range []Format{{}, {BigEndian: true, Nanos: true}} {
		for _, data := range [][]byte{f.Pcap(want), f.Pcapng(want)} {
			got := Read(t, data).Packets
			if len(got) != len(want) {
				t.Fatalf("read %d packets, want %d", len(got), len(want))
			}
			for i := range got {
				if !got[i].Time.Equal(want[i].Time) || !bytes.Equal(got[i].Frame, want[i].Frame) {
					t.Fatalf("packet %d is %v, want %v", i, got[i], want[i])
				}
			}
			if _, err := Parse(data[:len(data)-1]); err == nil {
				t.Error("a cut capture passed for a whole one")
			}
		}
	}
}

func TestFragmentsCarryTheDatagram(t *testing.T) {
	for _, c := range []struct {
		src, dst                string
		wholeHeader, partHeader int
	}{{"10.0.0.1:1", "10.0.0.2:2", 34, 34}, {"[::1]:1", "[::2]:2", 54, 62}} {
		frame := UDP(c.src, c.dst, bytes.Repeat([]byte("0123456789"), 15))
		var joined []byte
		for _, fragment := range Fragment(frame, 7, 64) {
			joined = append(joined, fragment[c.partHeader:]...)
		}
		if !bytes.Equal(joined, frame[c.wholeHeader:]) {
			t.Errorf("%s: the fragments hold %q", c.src, joined)
		}
	}
}
