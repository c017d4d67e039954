package signature

// A Signature describes the messages of one protocol.
type Signature struct {
	// TCP and UDP judge a message of that transport. One is nil if the protocol does not use it.
	TCP, UDP func(*Message) Evidence
	// First has the bytes with which a message can begin, or is empty if it can begin with
	// any. It spares most messages the call.
	First string
	// Port, unless 0, is one on which a Request, a Reply or an Echo is enough.
	Port uint16
}

// A Message is a datagram, or some bytes of a stream that may begin a message.
type Message struct {
	// Data is not empty, but may be cut short.
	Data []byte
	// Size is that of a datagram on the wire. In a stream it is the length of Data.
	Size int
	// Previous and Opposite are the starts of the last datagrams that gave some evidence,
	// in the same direction and in the other. They are empty if there are none.
	// In a stream, Previous is the start of the direction, and Opposite is empty.
	Previous, Opposite []byte
}

// Evidence is what one message says for a protocol.
type Evidence uint8

// The kinds of evidence.
const (
	None Evidence = iota
	// Possible only keeps the datagram, so that a later one can be compared with it.
	Possible
	// Request and Reply settle the protocol once they have come from opposite ends.
	Request
	Reply
	// Echo is a message that could be either of those.
	Echo
	// Sequel says that a datagram continues the previous one. Two settle the protocol.
	Sequel
	// Proof settles the protocol.
	Proof
)

// If returns e if a condition holds, and otherwise None.
func (e Evidence) If(condition bool) Evidence {
	if condition {
		return e
	}
	return None
}

// unframed returns the datagram in a segment that has just one, after its length in two bytes.
func (m *Message) unframed() (_ Message, ok bool) {
	const header = 2
	if len(m.Data) <= header || be16(m.Data) != m.Size-header {
		return Message{}, false
	}
	return Message{Data: m.Data[header:], Size: m.Size - header, Previous: m.Previous[min(header, len(m.Previous)):]}, true
}
