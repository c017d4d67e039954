package names

// Progress is how far the analyser had got with a session when its capture ended. If a capture is
// stored in parts, that tells whether the later parts can add to the names of the first.
// The zero Progress rules nothing out. Indexes store its bits, so they must not change.
type Progress uint8

// Each pair of bits has the client's direction and then the server's.
const (
	// finishedSides are read no more, unless a SYN begins another connection.
	finishedSides Progress = 3 << 0
	// silentSides have had neither a SYN nor any payload.
	silentSides Progress = 3 << 2
	withoutSYN  Progress = 1 << 4

	clientSide Progress = 0b0101
	serverSide Progress = 0b1010
)

func (s *status) progress() (p Progress) {
	for side, bits := range [...]Progress{clientSide, serverSide} {
		switch s.sides[side] {
		case detached:
			p |= bits & finishedSides
		case 0:
			p |= bits & silentSides
		}
	}
	if s.sawSYN == [2]bool{} {
		p |= withoutSYN
	}
	return p
}

// Reversed returns p with the client and the server exchanged.
func (p Progress) Reversed() Progress {
	return p&withoutSYN | p&clientSide<<1 | p&serverSide>>1
}

// Ignores reports whether an analyser that has got as far as p reads none of the packets of a later part.
func (p Progress) Ignores(later Progress) bool {
	ignored := later & silentSides >> 2
	if later&withoutSYN != 0 {
		ignored |= p & finishedSides
	}
	return ignored == finishedSides
}
