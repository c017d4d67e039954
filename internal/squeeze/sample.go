package squeeze

import "math/bits"

// Of 64 random bytes, 57 are distinct, give or take 2. Base64 has about 41, and
// text and machine code have fewer.
const (
	sampleBytes   = 64
	leastIfOpaque = 50
)

// A Sample tells from a few bytes whether payload is encrypted or already
// compressed. The zero Sample is empty.
type Sample struct {
	seen  [4]uint64
	taken uint8
}

// Add takes bytes from the middle of a payload, if more are needed.
func (s *Sample) Add(payload []byte) {
	if s.taken < sampleBytes {
		s.take(payload)
	}
}

func (s *Sample) take(payload []byte) {
	size := min(len(payload), sampleBytes-int(s.taken))
	for _, b := range payload[(len(payload)-size)/2:][:size] {
		s.seen[b/64] |= 1 << (b % 64)
	}
	s.taken += uint8(size)
}

// Opaque reports whether the bytes look random.
func (s *Sample) Opaque() bool {
	distinct := 0
	for _, word := range s.seen {
		distinct += bits.OnesCount64(word)
	}
	return distinct >= leastIfOpaque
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
			if sample.take(payload); !sample.Opaque() {
				others++
			}
			next += step
		}
	}
	return others < 3
}
