package archive

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

// workload returns the path of a capture of about 32 MiB, in which a thousand
// sessions are open at a time and most are encrypted.
func workload(b *testing.B, maxPayload int) (path string, size int64) {
	r, noise := rand.New(rand.NewPCG(1, 2)), rand.NewChaCha8([32]byte{})
	prose := []byte(strings.Repeat("<li><a href=/page/17>an entry</a></li>", 80))
	var frames [][]byte
	for ; size < 32<<20; size += int64(16 + len(frames[len(frames)-1])) {
		session, payload := len(frames)/40+r.IntN(1000), make([]byte, r.IntN(maxPayload))
		if session%10 < 3 {
			copy(payload, prose[r.IntN(1000):])
		} else {
			_, _ = noise.Read(payload)
		}
		client := fmt.Sprintf("10.0.0.%d:%d", session%200, 10000+session)
		frames = append(frames, testcap.TCP(client, "10.1.0.1:443", testcap.Segment{Seq: uint32(size), Flags: "A", Payload: payload}))
	}
	return save(b, "x.pcap", testcap.Pcap(testcap.Packets(frames...))), size
}

func pass(b *testing.B, path string, selection filter.Selection) {
	c := must(Open(b.Context(), must(pcapio.OpenInput(path))(b), Query{Selection: selection}))(b)
	must(split.Run(b.Context(), c, split.Options{Selection: c.Selection}))(b)
	check(b, c.Close())
}

func storeFile(b *testing.B, path string, w *Writer) {
	c := must(Open(b.Context(), input(b, path), Query{}))(b)
	must(w.Run(b.Context(), c, split.Options{}))(b)
	check(b, errors.Join(c.Close(), w.Commit(), w.Close()))
}

func BenchmarkArchive(b *testing.B) {
	onePort := filter.Selection{Ports: []filter.PortRange{{First: 10777, Last: 10777}}}
	for _, maxPayload := range []int{40, 1448} {
		capture, size := workload(b, maxPayload)
		archive := capture + ".capz"
		storeFile(b, capture, must(Create(archive, Options{}))(b))
		check(b, writeSidecarOf(b, input(b, capture), SidecarOptions{}))
		for _, c := range []struct {
			name string
			job  func(b *testing.B)
		}{
			{"store", func(b *testing.B) { storeFile(b, capture, NewWriter(io.Discard, Options{})) }},
			{"store raw", func(b *testing.B) { storeFile(b, capture, NewWriter(io.Discard, Options{Level: Raw})) }},
			{"read", func(b *testing.B) { pass(b, archive, filter.Selection{}) }},
			{"query", func(b *testing.B) { pass(b, archive, onePort) }},
			{"query sidecar", func(b *testing.B) { pass(b, capture, onePort) }},
		} {
			b.Run(fmt.Sprintf("payload under %d/%s", maxPayload, c.name), func(b *testing.B) {
				b.SetBytes(size)
				b.ReportAllocs()
				for b.Loop() {
					c.job(b)
				}
			})
		}
	}
}
