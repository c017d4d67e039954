package archive

import (
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// In IPv6 only the first fragment's next header counts, but tcpdump reads each one's.
func TestAFragmentThatContradictsItsFirstIsSelectedAsInAScan(t *testing.T) {
	t.Parallel()
	const fragmentNextHeader, ipv6InIP = 14 + 40, 41
	var frames [][]byte
	for _, src := range []string{"[2001:db8::1]:7", "[2001:db8::3]:7"} {
		pieces := testcap.Fragment(testcap.UDP(src, "[2001:db8::2]:9", make([]byte, 90)), 1, 64)
		pieces[1][fragmentNextHeader] = dissect.TCP
		frames = append(frames, pieces...)
	}
	for i := 2; i < 4; i++ {
		frames[i] = testcap.IP("192.0.2.1", "192.0.2.2", ipv6InIP, testcap.RawIP(frames[i]))
	}
	filler := slices.Repeat([][]byte{testcap.ICMP("10.0.0.3", "10.0.0.4", 8, 0, make([]byte, 200))}, 200)
	capture := testcap.Pcap(testcap.Packets(slices.Concat(frames[:2], filler, frames[2:], filler)...))

	var q Query
	check(t, q.Selection.SetExpression("tcp"))
	want := must(query(t, pipe(capture), q))(t)
	if !slices.Equal(want.numbers, []uint64{1}) {
		t.Errorf("a scan keeps %v, want only the fragment whose outermost header says TCP", want.numbers)
	}
	for _, path := range withIndexes(t, capture) {
		got := must(query(t, input(t, path), q))(t)
		if err := got.differsFrom(want); err != nil || !got.narrowed {
			t.Errorf("%s: %v; narrowed: %t", path, err, got.narrowed)
		}
	}
}
