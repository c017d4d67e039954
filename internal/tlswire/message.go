package tlswire

// The types of handshake message.
const (
	HelloRequest       = 0
	ClientHello        = 1
	ServerHello        = 2
	HelloVerifyRequest = 3
	NewSessionTicket   = 4
	Certificate        = 11
	ServerKeyExchange  = 12
	ServerHelloDone    = 14
	CertificateVerify  = 15
	ClientKeyExchange  = 16
)

// Sizes in bytes.
const (
	MessageHeader  = 4
	FragmentHeader = 12
	RandomSize     = 32
	// minHello is the size of a client hello with a version, a random and three empty lists.
	minHello = 2 + RandomSize + 4
	// MaxHello is far above the size of any real hello, which is under 4 KiB.
	MaxHello = 64 << 10
)

// A Message is as much of a TLS handshake message as is present.
type Message struct {
	Type byte
	// Size is what the header states. Body may be shorter.
	Size int
	Body []byte
}

// IsWhole reports whether all of the message's body is present.
func (m *Message) IsWhole() bool { return len(m.Body) == m.Size }

// CutMessage returns the message that begins the content of a handshake record, and the bytes after it.
func CutMessage(content []byte) (message Message, rest []byte, ok bool) {
	if len(content) < MessageHeader {
		return Message{}, content, false
	}
	message = Message{Type: content[0], Size: be24(content[1:])}
	message.Body, rest = cut(content[MessageHeader:], message.Size)
	return message, rest, true
}

// A Fragment is a part of a DTLS handshake message.
type Fragment struct {
	Type byte
	// MessageID is equal in all fragments of one message: it has its type, size and number.
	MessageID   []byte
	MessageSize int
	// Offset and Size are what the header states. Data may be shorter.
	Offset, Size int
	Data         []byte
}

// CutFragment returns the fragment that begins the content of a DTLS handshake record, and the bytes after it.
func CutFragment(content []byte) (fragment Fragment, rest []byte, ok bool) {
	if len(content) < FragmentHeader {
		return Fragment{}, content, false
	}
	fragment = Fragment{Type: content[0], MessageID: content[:6], MessageSize: be24(content[1:]), Offset: be24(content[6:]), Size: be24(content[9:])}
	fragment.Data, rest = cut(content[FragmentHeader:], fragment.Size)
	return fragment, rest, true
}

// FirstMessage returns the message that begins a TLS handshake record at the start of data.
func FirstMessage(data []byte) (message Message, ok bool) {
	record, _, ok := CutRecord(data)
	if !ok || record.Type != Handshake {
		return Message{}, false
	}
	message, _, ok = CutMessage(record.Content)
	return message, ok
}

// MayBeClientHello reports whether data, as far as it goes, is a TLS record that begins a client hello.
func MayBeClientHello(data []byte) bool {
	if len(data) == 0 || data[0] != Handshake || !MayBeRecord(data) {
		return false
	}
	record, _, _ := CutRecord(data)
	switch message := record.Content; {
	case len(message) > 0 && message[0] != ClientHello,
		len(message) > 1 && message[1] != 0, // over MaxHello
		len(message) >= MessageHeader && be24(message[1:]) < minHello,
		len(message) > MessageHeader && message[MessageHeader] != Major:
		return false
	}
	return true
}

// IsDTLSClientHello reports whether data is a DTLS record that begins with any fragment of a client hello.
func IsDTLSClientHello(data []byte) bool {
	record, _, ok := CutDTLSRecord(data)
	if !ok || record.Type != Handshake || record.Epoch != 0 {
		return false
	}
	fragment, _, ok := CutFragment(record.Content)
	isHello := ok && fragment.Type == ClientHello && minHello <= fragment.MessageSize && fragment.MessageSize <= MaxHello
	return isHello && fragment.Offset+fragment.Size <= fragment.MessageSize && FragmentHeader+fragment.Size <= record.Size
}
