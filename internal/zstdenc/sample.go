package zstdenc

import "encoding/binary"

// Of 64 random bytes, 57 are distinct, give or take 2. Base64 has about 41, and
// text and machine code have fewer.
const (
	sampleBytes   = 64
	leastIfOpaque = 50
)

// A Sample tells from a few bytes whether payload is encrypted or already
// compressed. The zero Sample is empty.
type Sample struct {
	bytes         [sampleBytes]byte
	chosen, taken uint8
}

// Choose returns the bytes that the sample wants from the middle of a payload, if
// any. It does not read them. They must be given to Add, in the same order.
func (s *Sample) Choose(payload []byte) []byte {
	size := min(len(payload), sampleBytes-int(s.chosen))
	s.chosen += uint8(size)
	return payload[(len(payload)-size)/2:][:size]
}

// Add takes what Choose has returned.
func (s *Sample) Add(chosen []byte) { s.taken += uint8(copy(s.bytes[s.taken:], chosen)) }

// Opaque reports whether the bytes look random.
func (s *Sample) Opaque() bool {
	if s.taken < leastIfOpaque {
		return false
	}
	// Setting a byte for each value is faster than setting a bit, which must be read first.
	var seen [256]byte
	for _, b := range s.bytes[:s.taken] {
		seen[b] = 1
	}
	var sums uint64
	for at := 0; at < len(seen); at += 8 {
		sums += binary.LittleEndian.Uint64(seen[at:])
	}
	return sums*0x0101010101010101>>56 >= leastIfOpaque
}

// mostlyOpaque samples a payload in each eighth of a block, since a session that began
// with random bytes may continue with compressible ones.
func mostlyOpaque(src []byte, records []Record) bool {
	const step = BlockBytes / 8
	at, next, others := 0, 0, 0
	for _, r := range records {
		payload := src[at+int(r.Headers) : at+int(r.Size)]
		at += int(r.Size)
		if at > next && len(payload) >= sampleBytes {
			var sample Sample
			sample.Add(sample.Choose(payload))
			if !sample.Opaque() {
				others++
			}
			next += step
		}
	}
	return others < 3
}
