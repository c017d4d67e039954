package pcapio

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func FuzzPcap(f *testing.F) {
	packets := testcap.Packets([]byte("frame"), nil, []byte("another"))
	f.Add(testcap.Pcap(packets), uint8(7))
	f.Add(testcap.Format{BigEndian: true, Nanos: true}.Pcap(packets), uint8(40))
	f.Add(patched(testcap.Pcap(packets), 0, little.Words(modifiedMagic)), uint8(1))
	f.Add(patched(testcap.Pcap(packets), headerVersion+2, []byte{2}), uint8(200))
	f.Fuzz(checkAnyBytes)
}

func FuzzPcapng(f *testing.F) {
	f.Add(richSection(little), uint8(7))
	f.Add(richSection(big), uint8(200))
	f.Add(append(big.Pcapng(testcap.Packets([]byte("frame"))), testcap.Pcapng(testcap.Packets(nil))...), uint8(30))
	f.Fuzz(checkAnyBytes)
}

func parseAll(data []byte) reading {
	var parser Parser
	var batch Batch
	size, err := parser.Parse(data, &batch, math.MaxInt)
	return reading{data[:size], batch.Packets, batch.Blocks, err}
}

// parseInPieces offers data as a stream does, but without its goroutine, which
// would make coverage a matter of chance.
func parseInPieces(data []byte, pieceBytes int) (r reading) {
	var parser Parser
	for end, size := 0, 1; r.err == nil && (end < len(data) || size > 0); {
		var batch Batch
		end = min(end+pieceBytes, len(data))
		parser.moreComing = end < len(data)
		size, r.err = parser.Parse(data[len(r.bytes):end], &batch, 2)
		r.keep(&batch)
	}
	return r
}

// checkAnyBytes holds for any input: where batches end changes nothing, and what
// was parsed can be used in every way and encoded again.
func checkAnyBytes(t *testing.T, data []byte, batchBytes uint8) {
	if !StartsCapture(data) {
		identify(data)
		return
	}
	whole := parseAll(data)
	got := parseInPieces(data, 1+int(batchBytes))
	if !bytes.Equal(got.bytes, whole.bytes) || fmt.Sprint(got.err) != fmt.Sprint(whole.err) {
		t.Fatalf("in batches: %d bytes and %v; at once: %d and %v", len(got.bytes), got.err, len(whole.bytes), whole.err)
	}
	for _, b := range whole.blocks {
		b.ClassicLoss()
		b.Drops()
	}
	for _, p := range whole.packets {
		if stamp := p.Stamp(); stamp.Time() != p.Time() || stamp.Wire != p.WireLength() {
			t.Fatalf("the record %x has the stamp %v", p.Record, stamp)
		}
		format := ClassicFormatOf(p.Interface)
		again := parseAll(classicFile(format, []Packet{p}))
		lossless := p.ClassicLoss()&lostTimeRange == 0
		if len(p.Frame()) == 0 || len(p.Frame()) > usualSnapLength {
			continue // such a record may be taken for garbage
		}
		if !format.Holds(p.Interface) || len(again.packets) != 1 || lossless && again.packets[0].Time() != p.Time() {
			t.Fatalf("the record %x did not survive as classic pcap: %v", p.Record, again.err)
		}
	}
	expectSamePackets(t, whole, parseAll(asPcapng(whole, PcapngFormat{BigEndian: batchBytes%2 == 0})), math.MaxInt)
	expectSamePackets(t, whole, parseAll(cutTo(whole, 3)), 3)
}

func expectSamePackets(t *testing.T, want, got reading, frameBytes int) {
	t.Helper()
	if got.err != nil || len(got.packets) != len(want.packets) {
		t.Fatalf("%d of %d packets were encoded, %v", len(got.packets), len(want.packets), got.err)
	}
	for i, w := range want.packets {
		p, timed := got.packets[i], w.isClassic() || w.blockType() != simplePacketBlock
		if !bytes.Equal(p.Frame(), w.Frame()[:min(frameBytes, len(w.Frame()))]) || p.WireLength() != w.WireLength() || timed && p.Time() != w.Time() {
			t.Fatalf("the record %x became %x", w.Record, p.Record)
		}
	}
}
