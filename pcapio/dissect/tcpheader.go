package dissect

// This file reads the fields of a TCP header that session tracking and reassembly need.

// The flags of a TCP header.
const (
	FIN = 0x01
	SYN = 0x02
	RST = 0x04
	PSH = 0x08
	ACK = 0x10
)

// FirstFlight is the most data that is assumed to travel with a SYN, or to be captured
// ahead of it.
const FirstFlight = 1 << 16

// A TCPHeader is the start of a TCP header.
type TCPHeader struct {
	Seq, Ack uint32
	Flags    uint8
	// Length is that of the whole header, with its options.
	Length uint8
}

// ReadTCP returns the header of the packet's session. There is none in another
// protocol, in a later fragment, or if the frame is cut before the flags.
func ReadTCP(frame []byte, layers *Layers) (TCPHeader, bool) {
	const dataOffset, throughFlags = 12, 14
	seq, ack, ok := layers.TCPSequence(frame)
	if !ok || layers.Payload-layers.Transport < throughFlags {
		return TCPHeader{}, false
	}
	header := TCPHeader{Seq: seq, Ack: ack, Flags: layers.TCPFlags, Length: frame[layers.Transport+dataOffset] >> 4 * 4}
	return header, header.Length >= tcpSize
}

// Has reports whether any of these flags is set.
func (h TCPHeader) Has(flags uint8) bool { return h.Flags&flags != 0 }

// DataSeq returns the sequence number of the first byte of payload.
func (h TCPHeader) DataSeq() uint32 {
	if h.Has(SYN) {
		return h.Seq + 1
	}
	return h.Seq
}
