package pcapio

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// An operation is one packet in every benchmark here, and so is the count of allocations.

func benchmarkCaptures(copies int) map[string][]byte {
	packets := slices.Repeat(testcap.Random(1, 4096, 100), copies)
	return map[string][]byte{"pcap": testcap.Pcap(packets), "pcapng": testcap.Pcapng(packets)}
}

func BenchmarkParse(b *testing.B) {
	for name, data := range benchmarkCaptures(1) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var parser Parser
			var batch Batch
			first, _ := parser.Parse(data, &batch, 1)
			for packets := 0; packets < b.N; packets += len(batch.Packets) {
				batch.Release()
				if _, err := parser.Parse(data[first:], &batch, maxBatchPackets); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// benchmarkSource reads sources from open until it has seen b.N packets.
func benchmarkSource(b *testing.B, open func(context.Context) (Source, error)) {
	b.ReportAllocs()
	var batch Batch
	for packets := 0; packets < b.N; {
		source, err := open(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		for ; packets < b.N && source.Next(b.Context(), &batch) == nil; batch.Release() {
			packets += len(batch.Packets)
		}
		if err := source.Close(); err != nil || packets == 0 {
			b.Fatalf("%d packets, %v", packets, err)
		}
	}
}

func opener(path string, o ReadOptions) func(context.Context) (Source, error) {
	return func(ctx context.Context) (Source, error) { return Open(ctx, path, o) }
}

func BenchmarkRead(b *testing.B) {
	for name, data := range benchmarkCaptures(64) {
		path := writeFile(b, data)
		b.Run(name+"/mapped", func(b *testing.B) { benchmarkSource(b, opener(path, ReadOptions{})) })
		b.Run(name+"/buffered", func(b *testing.B) { benchmarkSource(b, opener(path, ReadOptions{NoMmap: true})) })
	}
}

func BenchmarkDecompress(b *testing.B) {
	for name, stored := range compressedForms(b, testcap.Pcap(testcap.Random(1, 50_000, 100))) {
		b.Run(name, func(b *testing.B) {
			benchmarkSource(b, func(ctx context.Context) (Source, error) {
				return NewReader(ctx, NewInput(name, bytes.NewReader(stored)), ReadOptions{})
			})
		})
	}
}

func TestPacketsCostNoAllocation(t *testing.T) {
	for name, data := range benchmarkCaptures(1) {
		var parser Parser
		var batch Batch
		first, _ := parser.Parse(data, &batch, 1)
		compat, out := CompatFormatOf(batch.Packets[0].Interface), make([]byte, 0, 4096)
		allocations := testing.AllocsPerRun(3, func() {
			batch.Release()
			_, _ = parser.Parse(data[first:], &batch, maxBatchPackets)
			for _, p := range batch.Packets {
				p.ClassicLoss()
				PcapngFormat{BigEndian: true}.AppendPacket(p.AppendCut(compat.AppendRecord(out, p), 20), p, 1)
			}
		})
		if allocations > 0 || len(batch.Packets) == 0 {
			t.Errorf("%s: %v allocations for %d packets", name, allocations, len(batch.Packets))
		}
	}
}
