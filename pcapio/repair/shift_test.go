package repair

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestShiftMovesEveryTimeExactly(t *testing.T) {
	packets, f := testcap.Random(1, 20, 3), little
	ticking := func(resolution byte) []byte {
		return slices.Concat(f.SectionBlock(), f.InterfaceBlock(1, f.Option(2, []byte("eth0")), f.Option(9, []byte{resolution})),
			f.Block(6, f.Words(0, 1000, 512, 1, 1), []byte{7}))
	}
	for name, data := range map[string][]byte{
		"pcap": testcap.Pcap(packets), "nanoseconds": testcap.Format{BigEndian: true, Nanos: true}.Pcap(packets),
		"pcapng":       slices.Concat(big.Pcapng(packets), testcap.Pcapng(packets)),
		"milliseconds": ticking(3), "1024ths": ticking(0x8a),
	} {
		for _, by := range []time.Duration{2500 * time.Millisecond, -2500 * time.Millisecond, 999_999 * time.Microsecond, -1, 1500} {
			want := testcap.Read(t, data).Packets
			for i := range want {
				want[i].Time = want[i].Time.Add(by)
			}
			t.Run(name, func(t *testing.T) {
				got := drain(t.Context(), t, Shift(sourceOf(t, data, 300), "test", by))
				expectPackets(t, got.packets, want)
				expectPackets(t, testcap.Read(t, got.bytes).Packets, want)
			})
		}
	}
}

func TestShiftingBackRestoresTheBytes(t *testing.T) {
	f := little
	counters := f.Block(5, f.Words(0, 7, 7), f.Option(2, f.Words(7, 1)), f.Option(3, f.Words(7, 2)), f.Option(0, nil))
	data := slices.Concat(testcap.Pcap(at(9)), testcap.Pcap(at(9)), testcap.Pcapng(at(9)), names(f, "host"), counters)
	there := drain(t.Context(), t, Shift(sourceOf(t, data, 0), "test", time.Microsecond))
	back := drain(t.Context(), t, Shift(sourceOf(t, there.bytes, 0), "test", -time.Microsecond))
	moved := f.Block(5, f.Words(0, 7, 8), f.Option(2, f.Words(7, 2)), f.Option(3, f.Words(7, 3)), f.Option(0, nil))
	if !bytes.Equal(back.bytes, data) || !bytes.HasSuffix(there.bytes, moved) {
		t.Errorf("%x became %x, and then %x", data, there.bytes, back.bytes)
	}
}

func TestShiftWarnsOfWhatItCannotMove(t *testing.T) {
	var w warnings
	data := slices.Concat(testcap.Pcap(at(1, 9)), testcap.Pcapng(at(2)), little.Block(3, little.Words(1), []byte{1}))
	got := drain(notice.With(t.Context(), &w), t, Shift(sourceOf(t, data, 0), "test", -5*time.Second))
	if len(w.heard) != 2 || !strings.Contains(w.heard[0], "2 packets of test") || !strings.Contains(w.heard[1], "1 packet of test") ||
		got.packets[0].Time.Unix() != 0 || got.packets[1].Time.Unix() != 4 {
		t.Errorf("%q, %+v", w.heard, got.packets)
	}
}
