package metadata

// This file tells which of a capture's decryption secrets belong to which
// packets.
//
// A line of a key log names its session by a Token, which also stands in the
// clear in that session's packets. A Log holds the lines, and a Finder picks the
// tokens out of packets. A secret without a token belongs to no packet.

// A Token is what a key log knows a session by, or the start of that. It is comparable.
type Token struct {
	bytes [maxTokenSize]byte
	size  uint8
	kind  tokenKind
}

type tokenKind uint8

const (
	clientRandom tokenKind = iota
	sessionID
	rsaCiphertext // the start of an encrypted premaster secret
	sshCookie
	wireGuardEphemeral // a public key
	espAssociation     // two addresses and an SPI
)

const (
	maxTokenSize = 36
	randomSize   = 32
	// minRandom is how much of a client random tells it from others, even where
	// its first four bytes are a time.
	minRandom     = 8
	rsaTokenSize  = 8
	sshCookieSize = 16
)

func newToken(kind tokenKind, data []byte) (t Token) {
	t.kind, t.size = kind, uint8(copy(t.bytes[:], data))
	return t
}

// SecretType returns the type of the secrets that the token is found in.
func (t Token) Type() SecretType {
	return [...]SecretType{clientRandom: TLS, sessionID: TLS, rsaCiphertext: TLS, sshCookie: SSH, wireGuardEphemeral: WireGuard, espAssociation: ESP}[t.kind]
}

// Partial returns the size of a token that is only the start of a client random, and else 0.
func (t Token) Partial() int {
	if t.kind != clientRandom || t.size == randomSize {
		return 0
	}
	return int(t.size)
}

// Start returns what is seen of a client random that is cut after size bytes.
func (t Token) Start(size int) Token {
	if t.kind != clientRandom {
		return t
	}
	return newToken(t.kind, t.bytes[:size])
}
