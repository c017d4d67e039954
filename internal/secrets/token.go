// Package secrets tells which of a capture's decryption secrets belong to which
// packets.
//
// A line of a TLS or SSH key log names its session by a Token, which also stands
// in the clear in that session's handshake. A Log holds the lines, and a Finder
// picks the tokens out of packets. The secrets of other protocols name no
// session, so only their Protocol can be told.
package secrets

import (
	"bytes"
	"encoding/hex"
)

// A Token is what a key log knows a session by, or the start of that. It is comparable.
type Token struct {
	bytes [32]byte
	size  uint8
	kind  tokenKind
}

type tokenKind uint8

const (
	clientRandom tokenKind = iota
	sessionID
	rsaCiphertext // the start of an encrypted premaster secret
	sshCookie
)

const (
	randomSize = 32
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

// Type returns the type of the secrets that the token is found in.
func (t Token) Type() Type {
	if t.kind == sshCookie {
		return SSH
	}
	return TLS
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

// tokenOf reads a line in one of the forms that Wireshark takes:
//
//	TLS   LABEL random secret
//	      RSA ciphertext premaster
//	      RSA Session-ID:id Master-Key:secret
//	SSH   cookie [LABEL] secret
func tokenOf(t Type, line []byte) (_ Token, ok bool) {
	fields := bytes.Fields(line)
	decode := func(kind tokenKind, text []byte, minSize, maxSize int) (Token, bool) {
		data, err := hex.AppendDecode(make([]byte, 0, randomSize), text)
		return newToken(kind, data), err == nil && minSize <= len(data) && len(data) <= maxSize
	}
	switch {
	case t == SSH && len(fields) >= 2:
		return decode(sshCookie, fields[0], sshCookieSize, sshCookieSize)
	case len(fields) < 3:
		return Token{}, false
	case string(fields[0]) != "RSA":
		return decode(clientRandom, fields[1], randomSize, randomSize)
	}
	if id, isID := bytes.CutPrefix(fields[1], []byte("Session-ID:")); isID {
		return decode(sessionID, id, 1, len(Token{}.bytes))
	}
	return decode(rsaCiphertext, fields[1], rsaTokenSize, rsaTokenSize)
}
