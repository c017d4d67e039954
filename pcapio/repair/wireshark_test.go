package repair

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

func TestAgreesWithWiresharksTools(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var copied []testcap.Packet
	for _, p := range testcap.Random(1, 2000, 10) {
		for copied = append(copied, p); random.IntN(3) == 0; copied = append(copied, p) {
			p.Time = p.Time.Add(time.Duration(random.IntN(8)) * time.Millisecond)
		}
	}
	shuffled := slices.Clone(copied)
	slices.SortStableFunc(copied, byTime)
	random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for name, c := range map[string]struct {
		packets []testcap.Packet
		command []string
		ours    func(pcapio.Source) pcapio.Source
	}{
		"reorder": {shuffled, []string{"reordercap"}, func(s pcapio.Source) pcapio.Source { return Reorder(s, ReorderOptions{MemoryBytes: 50_000}) }},
		"shift":   {shuffled, []string{"editcap", "-t", "-2.500001"}, func(s pcapio.Source) pcapio.Source { return Shift(s, "test", -2500001*time.Microsecond) }},
		"dedup":   {copied, []string{"editcap", "-w", "0.005"}, func(s pcapio.Source) pcapio.Source { return Dedup(s, DefaultWindow, dissect.TunnelDefault) }},
	} {
		t.Run(name, func(t *testing.T) {
			tool, in, out := testcap.Tool(t, c.command[0]), filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
			for _, data := range [][]byte{testcap.Pcap(c.packets), testcap.Format{Nanos: true}.Pcapng(c.packets)} {
				if err := os.WriteFile(in, data, 0o600); err != nil {
					t.Fatal(err)
				}
				if output, err := exec.CommandContext(t.Context(), tool, append(c.command[1:], in, out)...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
				expectPackets(t, drain(t.Context(), t, c.ours(sourceOf(t, data, 0))).packets, testcap.ReadFile(t, out).Packets)
			}
		})
	}
}
