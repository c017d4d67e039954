package metadata

import (
	"bytes"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"iter"
	"net/netip"
	"slices"
	"strconv"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// A secretType says what a decryption secrets block holds.
type secretType uint32

// The types. Frozen: they are pcapng's.
const (
	tlsKeyLog        secretType = 0x544c534b
	sshKeyLog        secretType = 0x5353484b
	wireGuardKeyLog  secretType = 0x57474b4c
	espAssociations  secretType = 0x45535053
	zigBeeNetworkKey secretType = 0x5a4e574b
	zigBeeLinkKey    secretType = 0x5a415053
	opcUAKeyLog      secretType = 0x55414b4c
)

var protocolNames = map[secretType]string{
	tlsKeyLog:        "TLS",
	sshKeyLog:        "SSH",
	wireGuardKeyLog:  "WireGuard",
	espAssociations:  "ESP",
	zigBeeNetworkKey: "ZigBee",
	zigBeeLinkKey:    "ZigBee",
	opcUAKeyLog:      "OPC UA",
}

// lineParsers has the types whose secrets can identify their session. A ZigBee key opens
// a whole network, and OPC UA's channel numbers repeat from server to server. A parser
// accepts only a line that holds the secrets of one session and nothing else.
var lineParsers = map[secretType]func(line []byte) (identifier, bool){
	tlsKeyLog:       parseTLS,
	sshKeyLog:       parseSSH,
	wireGuardKeyLog: parseWireGuard,
	espAssociations: parseESP,
}

// protocol returns the name of the type's protocol, or "" for an unknown type.
func (t secretType) protocol() string { return protocolNames[t] }

// isKnown reports whether pcapng defines the type.
func (t secretType) isKnown() bool { return t.protocol() != "" }

// lines yields copies of a block's lines that identify their session. It drops
// comments, and calls withhold whenever it drops anything else.
func (t secretType) lines(data []byte, withhold func(secretType)) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		parse := lineParsers[t]
		if parse == nil {
			withhold(t)
			return
		}
		for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
			if t != espAssociations { // whose keys may be text
				line, _, _ = bytes.Cut(line, []byte("#"))
			}
			line = bytes.TrimSpace(line)
			if len(line) == 0 || line[0] == '#' {
				continue
			}
			id, ok := parse(line)
			if !ok {
				withhold(t)
			} else if !yield(entry{id: id, data: slices.Concat(line, []byte{'\n'})}) {
				return
			}
		}
	}
}

// decodeIdentifier reads hexadecimal text.
func decodeIdentifier(kind identifierKind, text []byte, minSize, maxSize int) (identifier, bool) {
	data, err := hex.AppendDecode(make([]byte, 0, tlswire.RandomSize), text)
	return newIdentifier(kind, data), err == nil && minSize <= len(data) && len(data) <= maxSize
}

// parseTLS reads the forms that Wireshark takes:
//
//	LABEL random secret
//	RSA ciphertext premaster
//	RSA Session-ID:id Master-Key:secret
func parseTLS(line []byte) (identifier, bool) {
	fields := bytes.Fields(line)
	// A longer label could be another session's secret that has lost its line end.
	const maxLabel = 40
	if len(fields) != 3 || len(fields[0]) > maxLabel {
		return identifier{}, false
	}
	if string(fields[0]) != "RSA" {
		return decodeIdentifier(clientRandom, fields[1], tlswire.RandomSize, tlswire.RandomSize)
	}
	if id, isID := bytes.CutPrefix(fields[1], []byte("Session-ID:")); isID {
		return decodeIdentifier(sessionID, id, minRandom, tlswire.RandomSize)
	}
	return decodeIdentifier(rsaCiphertext, fields[1], rsaPrefixSize, rsaPrefixSize)
}

// parseSSH reads "cookie [LABEL] secret".
func parseSSH(line []byte) (identifier, bool) {
	fields := bytes.Fields(line)
	isLabelled := len(fields) == 3 && len(bytes.Trim(fields[1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")) == 0
	if len(fields) != 2 && !isLabelled {
		return identifier{}, false
	}
	return decodeIdentifier(sshCookie, fields[0], sshCookieSize, sshCookieSize)
}

// parseWireGuard reads "LOCAL_EPHEMERAL_PRIVATE_KEY = key", whose public key is in its
// handshake. Static and preshared keys serve every session of a host or a pair.
func parseWireGuard(text []byte) (identifier, bool) {
	label, value, _ := bytes.Cut(text, []byte("="))
	key, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(value))
	if err != nil || string(bytes.TrimSpace(label)) != "LOCAL_EPHEMERAL_PRIVATE_KEY" {
		return identifier{}, false
	}
	private, err := ecdh.X25519().NewPrivateKey(key)
	if err != nil {
		return identifier{}, false
	}
	return newIdentifier(wireGuardEphemeral, private.PublicKey().Bytes()), true
}

// parseESP reads a row of Wireshark's table of security associations. One with a
// wildcard or a network may open the packets of other hosts too.
//
//	protocol, source, destination, SPI, cipher, key, authentication, key[, sequence size, its upper half]
func parseESP(text []byte) (identifier, bool) {
	const maxCells = 10
	cells, err := csv.NewReader(bytes.NewReader(text)).Read()
	if err != nil || len(cells) < 4 || len(cells) > maxCells {
		return identifier{}, false
	}
	source, sourceErr := netip.ParseAddr(cells[1])
	destination, destinationErr := netip.ParseAddr(cells[2])
	spi, spiErr := strconv.ParseUint(cells[3], 0, 32)
	if sourceErr != nil || destinationErr != nil || spiErr != nil {
		return identifier{}, false
	}
	return associationIdentifier(source, destination, uint32(spi)), true
}
