package archive

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
)

// A forger mends the checksums of a changed archive, so that fuzzing reaches
// the code behind them.
type forger struct{ decoder *zstd.Decoder }

func (f forger) mend(archive []byte) {
	for rest := archive; mendEnvelope(rest); {
		e, _ := parseEnvelope(rest)
		start := rest
		rest = rest[e.size():]
		h, ok := decodeHead(e)
		if !ok || h.storedBytes() > len(rest) {
			continue
		}
		for i := range h.parts {
			stored := rest[:h.parts[i].storedBytes]
			f.mendPart(stored)
			h.parts[i].checksum, rest = xxhash.Sum64(stored), rest[len(stored):]
		}
		copy(e.body, h.encode())
		mendEnvelope(start)
	}
}

func (f forger) mendPart(stored []byte) {
	if !mendEnvelope(stored) {
		return
	}
	frame := stored[envelopeSize(stored):]
	if content, err := f.decoder.DecodeAll(frame, nil); err == nil && len(frame) > 4 {
		binary.LittleEndian.PutUint32(frame[len(frame)-4:], uint32(xxhash.Sum64(content)))
	}
}

func mendEnvelope(data []byte) bool {
	size := envelopeSize(data)
	if size == 0 || size > len(data) {
		return false
	}
	binary.LittleEndian.PutUint64(data[size-checksumBytes:], xxhash.Sum64(data[:size-checksumBytes]))
	return true
}

// reparse fails if what a source gave is not a capture with that many packets.
func reparse(t *testing.T, capture []byte, packets int) {
	var batch pcapio.Batch
	n, err := new(pcapio.Parser).ParseStored(capture, &batch)
	if err != nil || n < len(capture) || packets >= 0 && len(batch.Packets) != packets {
		t.Fatalf("the source gave no valid capture: %d of %d bytes and %d of %d packets, error %v", n, len(capture), len(batch.Packets), packets, err)
	}
}

func FuzzArchive(f *testing.F) {
	capture, archive := small(f)
	f.Add(archive)
	f.Add(store(f, capture, Options{Level: Raw, sizes: sizes{segmentBytes: 900, partBytes: 400}}))
	f.Add(store(f, testcap.Pcap(testcap.Read(f, capture).Packets[:6]), Options{Level: Raw, sizes: sizes{partBytes: 1}}))
	forger := forger{must(zstd.NewReader(nil, zstd.IgnoreChecksum(true), zstd.WithDecoderMaxMemory(1<<20)))(f)}
	f.Fuzz(func(t *testing.T, archive []byte) {
		archive = slices.Clone(archive)
		forger.mend(archive)
		if is, _ := Is(t.Context(), pipe(archive)); !is {
			return
		}
		scanned, scanErr := query(t, pipe(archive), Query{})
		reparse(t, scanned.capture, len(scanned.numbers))
		if _, err := VerifyArchive(t.Context(), pipe(archive)); (err == nil) != (scanErr == nil) {
			t.Fatalf("Verify gave %v, and a scan %v", err, scanErr)
		}
		picked, _ := query(t, input(t, save(t, "a.capz", archive)), smallQuery)
		reparse(t, picked.capture, len(picked.numbers))
		salvaged, _, _ := salvage(t, pipe(archive))
		reparse(t, salvaged, -1)
	})
}
