package squeeze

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
	bytes [sampleBytes]byte
	taken uint8
}

// Add takes bytes from the middle of a payload, if more are needed.
func (s *Sample) Add(payload []byte) {
	if size := min(len(payload), sampleBytes-int(s.taken)); size > 0 {
		s.taken += uint8(copy(s.bytes[s.taken:], payload[(len(payload)-size)/2:][:size]))
	}
}

// Opaque reports whether the bytes look random.
func (s *Sample) Opaque() bool {
	if s.taken < leastIfOpaque {
		return false
	}
	// A byte for each value, unlike a bit, can be set without waiting for the last one.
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

// mostlyOpaque looks at a payload in each eighth of a block. A session that
// began with random bytes may go on with others.
func mostlyOpaque(src []byte, records []Record) bool {
	const step = BlockBytes / 8
	at, next, others := 0, 0, 0
	for _, r := range records {
		payload := src[at+int(r.Headers) : at+int(r.Size)]
		if at += int(r.Size); at > next && len(payload) >= sampleBytes {
			var sample Sample
			if sample.Add(payload); !sample.Opaque() {
				others++
			}
			next += step
		}
	}
	return others < 3
}
