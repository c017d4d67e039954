package metadata

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// maxFinished is the size of the largest encrypted Finished message. A larger
// encrypted handshake record belongs to a renegotiation, whose hello can be read
// only with the old keys.
const maxFinished = 112

// addOtherRecord reads the end of a payload as a handshake record that does not begin a client hello.
func (f *findings) addOtherRecord(data []byte) {
	// Inside a payload, only an encrypted record that ends with it is more than chance.
	if record, rest, ok := tlswire.CutDTLSRecord(data); ok {
		isRenegotiation := record.Epoch > 0 && record.Size > maxFinished+tlswire.FragmentHeader
		f.hidden = f.hidden || isRenegotiation && record.IsWhole() && len(rest) == 0
		return
	}
	switch record, rest, ok := tlswire.CutRecord(data); {
	case !ok:
	case renegotiates(&record):
		f.hidden = f.hidden || record.IsWhole() && len(rest) == 0
	default:
		f.addMessages(record.Content)
	}
}

// addMessages finds the identifiers of the two RSA forms of key log in a handshake record.
func (f *findings) addMessages(content []byte) {
	for {
		message, rest, ok := tlswire.CutMessage(content)
		switch {
		case !ok || message.Size >= tlswire.MaxHello:
			return
		case message.Type == tlswire.ServerHello:
			f.addSessionID(message.Body)
		case message.Type == tlswire.ClientKeyExchange:
			f.addRSACiphertext(&message)
		}
		content = rest
	}
}

func (f *findings) addSessionID(serverHello []byte) {
	const sizeAt = 2 + tlswire.RandomSize
	if len(serverHello) <= sizeAt || serverHello[0] != tlswire.Major {
		return
	}
	size, id := int(serverHello[sizeAt]), serverHello[sizeAt+1:]
	if 0 < size && size <= min(len(id), tlswire.RandomSize) {
		f.add(newIdentifier(sessionID, id[:size]))
	}
}

func (f *findings) addRSACiphertext(keyExchange *tlswire.Message) {
	const minCiphertext, lengthSize = 64, 2
	ciphertext := keyExchange.Body
	if keyExchange.Size < minCiphertext || len(ciphertext) < lengthSize+rsaPrefixSize {
		return
	}
	if int(binary.BigEndian.Uint16(ciphertext)) == keyExchange.Size-lengthSize { // SSL 3 has no length here
		ciphertext = ciphertext[lengthSize:]
	}
	f.add(newIdentifier(rsaCiphertext, ciphertext[:rsaPrefixSize]))
}

// renegotiates reports whether a TLS record is an encrypted handshake message other than Finished.
func renegotiates(record *tlswire.Record) bool {
	const lastMessageType = 24
	message, _, ok := tlswire.CutMessage(record.Content)
	if !ok || record.Type != tlswire.Handshake || record.Size <= maxFinished {
		return false
	}
	// A HelloRequest is empty, so in a record of this size its type is a byte of ciphertext or of a nonce.
	isClear := message.Type != tlswire.HelloRequest && message.Type <= lastMessageType && message.Size < tlswire.MaxHello
	return !isClear
}

// hasRenegotiation looks at the TLS records that follow each other from the start of a payload.
func hasRenegotiation(payload []byte) bool {
	for tlswire.IsRecord(payload) {
		record, rest, _ := tlswire.CutRecord(payload)
		if renegotiates(&record) {
			return true
		}
		payload = rest
	}
	return false
}
