package filter

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// damagedFrames draws plain, tagged, tunnelled and fragmented frames with a few
// bytes changed, and perhaps cut short.
func damagedFrames() *rapid.Generator[[]byte] {
	tcp := testcap.TCP("10.0.0.1:1000", "10.0.0.2:80", testcap.Segment{Payload: make([]byte, 30)})
	udp := testcap.UDP("10.0.1.1:53", "10.0.0.2:2000", make([]byte, 90))
	whole := append(testcap.Fragment(udp, 1, 64), tcp, udp, testcap.Tagged(tcp, 1), inGRE(tcp), testcap.InVXLAN("192.0.2.1:5000", udp),
		testcap.IP("192.0.2.1", "192.0.2.2", 4, testcap.RawIP(tcp)), testcap.UDP("[2001:db8::1]:53", "[a00:1::]:80", nil))
	return rapid.Custom(func(t *rapid.T) []byte {
		frame := slices.Clone(rapid.SampledFrom(whole).Draw(t, "frame"))
		for range rapid.IntRange(0, 2).Draw(t, "changes") {
			frame[rapid.IntRange(12, 41).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		}
		return frame[:len(frame)-rapid.IntRange(0, len(frame)-1).Draw(t, "cut")]
	})
}

func TestScreenRulesOutNothingThatIsKept(t *testing.T) {
	frames, ruledOut := rapid.SliceOfN(damagedFrames(), 30, 30), 0
	options := rapid.SampledFrom([]string{
		"port 80", "port 53,4789", "port 0-999", "ip 10.0.0.1", "ip 10.0.1.0/24", "ip 192.0.2.2", "ip ::/0", "ip 0.0.0.0/0",
		"port 80; ip 192.0.2.1", "port 53; id 1", "ip 10.0.0.2; proto udp",
	})
	testcap.CheckProperty(t, func(r *rapid.T) {
		tunnel := rapid.SampledFrom([]dissect.Tunnel{dissect.TunnelDefault, dissect.TunnelInner, dissect.TunnelOuter}).Draw(r, "tunnel")
		s := selection(t, options.Draw(r, "options"))
		w := windows(t, testcap.Pcap(testcap.Packets(frames.Draw(r, "frames")...)), tunnel, 0)[0]

		for i := range w.Packets {
			w.Selected = append(w.Selected, uint32(i))
		}
		s.Matcher(tunnel).Select(w)
		want := slices.Clone(w.Selected)

		matcher := s.Matcher(tunnel)
		matcher.Screen(w)
		ruledOut += len(w.Packets) - len(w.Selected)
		for i, l := range w.Layers {
			if l.Fragment != 0 && !slices.Contains(w.Selected, uint32(i)) {
				r.Fatalf("packet %d is a fragment, and was ruled out", i)
			}
		}
		matcher.Select(w)
		if !slices.Equal(w.Selected, want) {
			r.Fatalf("kept %v, and without the screen %v", w.Selected, want)
		}
	})
	if ruledOut == 0 {
		t.Error("the screen ruled nothing out")
	}
}
