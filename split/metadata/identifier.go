package metadata

import "github.com/capsplit/capsplit/internal/tlswire"

// An identifier ties an entry of a log to packets. For a line of a key log it is a
// value that the session sends in the clear, and for a name record it is an address.
type identifier struct {
	bytes [36]byte
	size  uint8
	kind  identifierKind
}

type identifierKind uint8

const (
	clientRandom identifierKind = iota // or its start, if the hello was cut short
	sessionID
	rsaCiphertext // the start of an encrypted premaster secret
	sshCookie
	wireGuardEphemeral // a public key
	espAssociation     // two addresses and an SPI
	hostAddress
)

const (
	// minRandom is how much of a client random tells it from others, even where
	// its first four bytes are a time.
	minRandom     = 8
	rsaPrefixSize = 8
	sshCookieSize = 16
)

func newIdentifier(kind identifierKind, data []byte) identifier {
	id := identifier{kind: kind}
	id.size = uint8(copy(id.bytes[:], data))
	return id
}

// secretType returns the type of the key log in which an identifier of a session is found.
func (id identifier) secretType() secretType {
	switch id.kind {
	case sshCookie:
		return sshKeyLog
	case wireGuardEphemeral:
		return wireGuardKeyLog
	case espAssociation:
		return espAssociations
	}
	return tlsKeyLog
}

// isPrefix reports whether the identifier is only the start of a client random.
func (id identifier) isPrefix() bool { return id.kind == clientRandom && id.size < tlswire.RandomSize }

// prefix returns the first bytes of a client random. Any other identifier stays whole.
func (id identifier) prefix(size uint8) identifier {
	if id.kind != clientRandom {
		return id
	}
	return newIdentifier(id.kind, id.bytes[:size])
}
