package metadata

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var ng testcap.Format

// A run stands in for the pipeline and the file writers.
type run struct {
	batchPackets, writers int
	oneFile, stream       bool // oneFile puts all packets in a bucket with no address
	keep                  Keep
	// trim makes the one file with the step, as -w does.
	trim bool
	// smallLogs shrinks the generations of the logs.
	smallLogs bool
	report    Report
}

func (r *run) batches(t testing.TB, capture []byte) (batches []*session.Batch) {
	var parser pcapio.Parser
	for first := uint64(0); len(capture) > 0; {
		w := &session.Batch{Batch: pcapio.Batch{First: first}}
		size, err := parser.Parse(capture, &w.Batch, cmp.Or(r.batchPackets, math.MaxInt))
		if err != nil || size == 0 {
			t.Fatalf("bad capture: %v", err)
		}
		w.Layers = make([]dissect.Layers, len(w.Packets))
		for i, p := range w.Packets {
			dissect.Dissect(p.Interface.LinkType, p.Frame(), dissect.TunnelDefault, &w.Layers[i])
			entry := session.Entry{Index: uint32(i)}
			if !r.oneFile {
				entry.Key.Flow = w.Layers[i].Flow.Session()
			}
			w.Entries = append(w.Entries, entry)
		}
		batches, capture, first = append(batches, w), capture[size:], first+uint64(len(w.Packets))
	}
	return batches
}

type files map[session.Key][]byte

func (r *run) split(t testing.TB, capture []byte) files {
	out, batches, writers := files{}, r.batches(t, capture), max(r.writers, 1)
	late := func(file *session.Key, blocks []byte) { out[*file] = append(out[*file], blocks...) }
	sharing := &Shared{Secrets: r.keep}
	defer func() { r.report = sharing.Report() }()
	if r.trim {
		step := NewTrim(Policy{Secrets: r.keep, Altered: true}, r.stream, sharing)
		if r.smallLogs {
			step.distributor.retention.shrink()
		}
		var whole Whole
		for _, w := range batches {
			w.Entries = slices.DeleteFunc(w.Entries, func(e session.Entry) bool { return !isOf(&e.Key, client) })
			step.Apply(w)
			out[session.Key{}] = whole.Append(out[session.Key{}], w)
		}
		_ = step.Finish()
		return out
	}
	var encoders []*Parts
	for range writers {
		encoders = append(encoders, NewParts(r.stream, sharing))
	}
	for writer, parts := range encoders {
		if r.smallLogs {
			parts.distributor.retention.shrink()
		}
		for _, w := range batches {
			blocks := w.Blocks
			for i := 0; i <= len(w.Entries); i++ {
				for ; len(blocks) > 0 && blocks[0].Before <= i; blocks = blocks[1:] {
					parts.Observe(w, blocks[0], late)
				}
				if i < len(w.Entries) && int(w.Entries[i].Key.Hash()%uint32(writers)) == writer {
					file := w.Entries[i].Key
					out[file] = parts.Append(out[file], w, &w.Entries[i], out[file] == nil)
				}
			}
		}
		parts.Finish()
	}
	return out
}

// of returns the file of the session that has this end.
func (f files) of(t testing.TB, end string) []byte {
	t.Helper()
	for key, data := range f {
		if isOf(&key, end) {
			return data
		}
	}
	t.Fatalf("no file for %s", end)
	return nil
}

func isOf(key *session.Key, end string) bool {
	want := netip.MustParseAddrPort(end)
	return netip.AddrPortFrom(key.Flow.SrcAddr(), key.Flow.SrcPort) == want || netip.AddrPortFrom(key.Flow.DstAddr(), key.Flow.DstPort) == want
}

func packetBlocks(frames ...[]byte) (blocks []byte) {
	for _, p := range testcap.Packets(frames...) {
		blocks = append(blocks, ng.PacketBlock(p)...)
	}
	return blocks
}

func capture(blocks ...[]byte) []byte { return slices.Concat(ng.Pcapng(nil), slices.Concat(blocks...)) }

// namesBlock takes addresses and names in turn.
func namesBlock(pairs ...string) []byte {
	var records [][]byte
	for pair := range slices.Chunk(pairs, 2) {
		address, recordType := netip.MustParseAddr(pair[0]), uint16(ipv4Record)
		if address.Is6() {
			recordType = ipv6Record
		}
		records = append(records, ng.Option(recordType, slices.Concat(address.AsSlice(), []byte(pair[1]), []byte{0})))
	}
	return ng.Block(4, append(records, ng.Option(0, nil))...)
}

func expectCounts(t testing.TB, file []byte, counts map[string]int) {
	t.Helper()
	testcap.Read(t, file)
	for text, want := range counts {
		if got := bytes.Count(file, []byte(text)); got != want {
			t.Errorf("%q occurs %d times, want %d", text, got, want)
		}
	}
}
