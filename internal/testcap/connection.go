package testcap

import "slices"

// Handshake returns the SYN and the SYN-ACK of a connection whose two streams begin at sequence number 1.
func Handshake(client, server string) [][]byte {
	return [][]byte{TCP(client, server, Segment{Flags: "S"}), TCP(server, client, Segment{Flags: "SA", Ack: 1})}
}

// Segments returns a stream that begins at sequence number 1, in frames that carry at most size bytes.
func Segments(src, dst string, stream []byte, size int) (frames [][]byte) {
	seq := uint32(1)
	for payload := range slices.Chunk(stream, size) {
		frames = append(frames, TCP(src, dst, Segment{Seq: seq, Ack: 1, Flags: "A", Payload: payload}))
		seq += uint32(len(payload))
	}
	return frames
}
