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
