package metadata

import (
	"bytes"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
)

// A SecretType says what a decryption secrets block holds.
type SecretType uint32

// The types. Frozen: they are pcapng's.
const (
	TLS              SecretType = 0x544c534b
	SSH              SecretType = 0x5353484b
	WireGuard        SecretType = 0x57474b4c
	ESP              SecretType = 0x45535053
	zigBeeNetworkKey SecretType = 0x5a4e574b
	zigBeeLinkKey    SecretType = 0x5a415053
	opcUAKeyLog      SecretType = 0x55414b4c
)

// name returns that of the protocol, or "" for an unknown type.
func (t SecretType) name() string { return typeNames[t] }

var typeNames = map[SecretType]string{
	TLS: "TLS", SSH: "SSH", WireGuard: "WireGuard", ESP: "ESP", zigBeeNetworkKey: "ZigBee", zigBeeLinkKey: "ZigBee", opcUAKeyLog: "OPC UA",
}

// IsKnown reports whether pcapng defines the type.
func (t SecretType) IsKnown() bool { return t.name() != "" }

// hasLines reports whether some secrets of the type name their session. A ZigBee key
// opens a whole network, and OPC UA's channel numbers repeat from server to server.
func (t SecretType) hasLines() bool { return t == TLS || t == SSH || t == WireGuard || t == ESP }

// parse reads a line that holds the secrets of one session and nothing else.
func (t SecretType) parse(text []byte) (KeyLine, bool) {
	var token Token
	var ok bool
	if t != ESP {
		text, _, _ = bytes.Cut(text, []byte("#"))
		text = bytes.TrimSpace(text)
	}
	switch t {
	case TLS:
		token, ok = parseTLS(bytes.Fields(text))
	case SSH:
		token, ok = parseSSH(bytes.Fields(text))
	case WireGuard:
		token, ok = parseWireGuard(text)
	case ESP:
		token, ok = parseESP(text)
	default:
	}
	return KeyLine{token, slices.Concat(text, []byte{'\n'})}, ok
}

func decodeToken(kind tokenKind, text []byte, minSize, maxSize int) (Token, bool) {
	data, err := hex.AppendDecode(make([]byte, 0, randomSize), text)
	return newToken(kind, data), err == nil && minSize <= len(data) && len(data) <= maxSize
}

// parseTLS reads the forms that Wireshark takes:
//
//	LABEL random secret
//	RSA ciphertext premaster
//	RSA Session-ID:id Master-Key:secret
func parseTLS(fields [][]byte) (Token, bool) {
	// maxLabel is too short for a secret that has lost its line end to hide in a label.
	const maxLabel = 40
	if len(fields) != 3 || len(fields[0]) > maxLabel {
		return Token{}, false
	}
	if string(fields[0]) != "RSA" {
		return decodeToken(clientRandom, fields[1], randomSize, randomSize)
	}
	if id, isID := bytes.CutPrefix(fields[1], []byte("Session-ID:")); isID {
		return decodeToken(sessionID, id, minRandom, randomSize)
	}
	return decodeToken(rsaCiphertext, fields[1], rsaTokenSize, rsaTokenSize)
}

// parseSSH reads "cookie [LABEL] secret".
func parseSSH(fields [][]byte) (Token, bool) {
	isLabelled := len(fields) == 3 && len(bytes.Trim(fields[1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")) == 0
	if len(fields) != 2 && !isLabelled {
		return Token{}, false
	}
	return decodeToken(sshCookie, fields[0], sshCookieSize, sshCookieSize)
}

// parseWireGuard reads "LOCAL_EPHEMERAL_PRIVATE_KEY = key", whose public key is in its
// handshake. Static and preshared keys serve every session of a host or a pair.
func parseWireGuard(text []byte) (Token, bool) {
	label, value, _ := bytes.Cut(text, []byte("="))
	key, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(value))
	if err != nil || string(bytes.TrimSpace(label)) != "LOCAL_EPHEMERAL_PRIVATE_KEY" {
		return Token{}, false
	}
	private, err := ecdh.X25519().NewPrivateKey(key)
	if err != nil {
		return Token{}, false
	}
	return newToken(wireGuardEphemeral, private.PublicKey().Bytes()), true
}

// parseESP reads a row of Wireshark's table of security associations. One with a
// wildcard or a network may open the packets of other hosts too.
//
//	protocol, source, destination, SPI, cipher, key, authentication, key[, sequence size, its upper half]
func parseESP(text []byte) (Token, bool) {
	const maxCells = 10
	cells, err := csv.NewReader(bytes.NewReader(text)).Read()
	if err != nil || len(cells) < 4 || len(cells) > maxCells {
		return Token{}, false
	}
	source, sourceErr := netip.ParseAddr(cells[1])
	destination, destinationErr := netip.ParseAddr(cells[2])
	spi, spiErr := strconv.ParseUint(cells[3], 0, 32)
	if sourceErr != nil || destinationErr != nil || spiErr != nil {
		return Token{}, false
	}
	return associationToken(source, destination, uint32(spi)), true
}
