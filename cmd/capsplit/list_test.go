package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestListIsTheSameWithAnIndex(t *testing.T) {
	t.Parallel()
	capture := testcap.Pcap(testcap.Random(3, 6000, 2500))
	plain, indexed := testcap.WriteTemp(t, "plain.pcap", capture), testcap.WriteTemp(t, "indexed.pcap", capture)
	succeed(t, "index", indexed)
	succeed(t, plain, "--archive", plain+".capz")
	for _, options := range []string{"", "--proto udp", "-ip 10.0.0.0/9 --sort bytes", "-port 1-1024 --limit 7", "--id 5,900", "--packet 100-900", "-f icmp"} {
		list := func(input string) []byte {
			return succeed(t, append([]string{"list", input}, strings.Fields(options)...)...)
		}
		if want := list(plain); bytes.Count(want, []byte("\n")) < 2 || !bytes.Equal(list(indexed), want) || !bytes.Equal(list(plain+".capz"), want) {
			t.Errorf("list %s has no rows, or others with an index", options)
		}
	}

	// Wherever a sidecar is damaged, the packets make up for it.
	want, sidecar := succeed(t, "list", plain), testcap.FileBytes(t, indexed+archive.SidecarSuffix)
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		damaged, at := bytes.Clone(sidecar), random.IntN(len(sidecar))
		damaged[at] ^= 1
		if err := os.WriteFile(indexed+archive.SidecarSuffix, damaged, 0o666); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(succeed(t, "list", indexed), want) {
			t.Errorf("other rows after damage at offset %d", at)
		}
	}
}

func TestReleasedStoresAnswerAsScansDo(t *testing.T) {
	t.Parallel()
	const golden = "../../testdata/golden/"
	// The first release's index has no names, and the second's has.
	mixed := t.TempDir()
	tree{
		"000000001-20231114T221320Z.capz": testcap.FileBytes(t, golden+"v1.capz"),
		"000000002-20231114T221320Z.capz": testcap.FileBytes(t, golden+"v1-names/fast.capz"),
	}.write(t, mixed)
	hosts := testcap.WriteTemp(t, "hosts.txt", []byte("10.1.0.3\n"))

	for store, selections := range map[string][][]string{
		golden + "v1-store": {nil, {"-ip", "10.1.0.2"}, {"--match", hosts}, {"--whole-sessions", "--packet", "2"}},
		mixed:               {nil, {"--proto", "udp"}, {"--name", "*"}, {"--name", "example.com", "--columns", "+names"}},
	} {
		file := testcap.WriteTemp(t, "all", succeed(t, store, "-y", "pcapng", "-w", "-"))
		for _, selection := range selections {
			list := func(input string) []byte {
				return succeed(t, append([]string{"list", input, "--format", "csv"}, selection...)...)
			}
			if want := list(file); bytes.Count(want, []byte("\n")) < 2 || !bytes.Equal(list(store), want) {
				t.Errorf("list %v has no rows, or others from %s", selection, store)
			}
		}
	}
}

func TestAMergeNumbersTheFramesOfItsStores(t *testing.T) {
	t.Parallel()
	packets := testcap.Random(4, 200, 20)
	early, late := testcap.WriteTemp(t, "early.pcap", testcap.Pcap(packets[:100])), testcap.WriteTemp(t, "late.pcap", testcap.Pcap(packets[100:]))
	succeed(t, "record", late+".store", late, "--rotate", "4K")
	want := succeed(t, early, late, "--packet", "150", "-w", "-")
	if got := succeed(t, early, late+".store", "--packet", "150", "-w", "-"); len(testcap.Read(t, want).Packets) != 1 || !bytes.Equal(got, want) {
		t.Error("frame 150 is missing, or another with a store")
	}
}
