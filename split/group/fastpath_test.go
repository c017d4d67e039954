package group

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

func TestTheFastPathGivesTheKeyAndHashThatTheGroupAssigns(t *testing.T) {
	end := rapid.Custom(func(t *rapid.T) string {
		number := rapid.SampledFrom([]int{0, 1, 128, 255})
		return fmt.Sprintf("%d.0.0.%d:%d", number.Draw(t, "first"), number.Draw(t, "last"), number.Draw(t, "high")<<8|number.Draw(t, "low"))
	})
	testcap.CheckProperty(t, func(t *rapid.T) {
		src, dst := end.Draw(t, "src"), end.Draw(t, "dst")
		frame := rapid.SampledFrom([][]byte{testcap.UDP(src, dst, nil), testcap.TCP(src, dst, testcap.Segment{})}).Draw(t, "frame")
		g, err := Parse(rapid.SampledFrom([]string{"session", "flow"}).Draw(t, "group"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		w := session.Batch{Layers: make([]dissect.Layers, 1), Selected: []uint32{0}}
		if _, err := new(pcapio.Parser).Parse(testcap.Pcap(testcap.Packets(frame)), &w.Batch, 1); err != nil {
			t.Fatal(err)
		}
		dissect.Dissect(w.Packets[0].Interface.LinkType, frame, dissect.TunnelDefault, &w.Layers[0])
		g.Assigner()(&w)
		var keys [1]session.ShortKey
		g.FastPathFor(dissect.TunnelDefault, false).Keys(w.Packets, keys[:])
		if want := w.Entries[0]; keys[0].Key() != want.Key || keys[0].Hash() != want.Hash {
			t.Fatalf("the fast path gives %+v, want %+v", keys[0].Key(), want.Key)
		}
	})
}
