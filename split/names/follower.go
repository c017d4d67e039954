package names

// A Follower places the segments of one TCP direction relative to the bytes seen
// so far, for a caller that must finish with each packet as it passes. A mask has
// to rewrite a packet, and a key has to be written ahead of its hello, before any
// later packet is known. Code that can wait uses session.Assembler, which also
// puts segments back in order.
type Follower struct {
	// Next is the sequence number of the byte after the last one seen.
	Next uint32
}

// Place divides a segment into the bytes that lie before Next and the new ones.
// Ahead is the distance from Next to the segment, which is positive after a hole.
func (f Follower) Place(sequence uint32, data []byte) (earlier, fresh []byte, ahead int) {
	ahead = int(int32(sequence - f.Next))
	size := min(max(-ahead, 0), len(data))
	return data[:size], data[size:], ahead
}
