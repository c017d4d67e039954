package metadata

import (
	"bytes"
	"encoding/binary"
)

// Handshakes, but for client hellos, which package names reads. Frozen: they are TLS's and DTLS's.
//
//	TLS    22 | 3, minor | length (2) | messages, each: type | length (3) | body
//	DTLS   22 | 254, minor | epoch (2) | sequence (6) | length (2) | …
const (
	firstRecordType, handshakeRecord, lastRecordType = 20, 22, 23
	tlsMajor, tls12Minor, dtlsMajor                  = 3, 3, 254
	tlsRecordHeader, dtlsRecordHeader, messageHeader = 5, 13, 4

	serverHello, clientKeyExchange = 2, 16

	// maxFinished is the size of the largest encrypted Finished message. Any
	// larger one belongs to another handshake.
	maxFinished = 112
)

func be16(data []byte) int { return int(binary.BigEndian.Uint16(data)) }

// tlsRecordOf returns the size that a record states, and as much of its content as there is.
func tlsRecordOf(data []byte) (content []byte, size int, ok bool) {
	if len(data) <= tlsRecordHeader || data[0] < firstRecordType || data[0] > lastRecordType || data[1] != tlsMajor || data[2] > tls12Minor {
		return nil, 0, false
	}
	size = be16(data[3:])
	return data[tlsRecordHeader:min(len(data), tlsRecordHeader+size)], size, true
}

// readMessages finds the tokens of the two RSA forms of key log in a handshake record.
func (f *Finder) readMessages(messages []byte) {
	const sessionIDAt, minRSACiphertext = 2 + randomSize, 64
	for len(messages) > messageHeader && messages[1] == 0 {
		size := be16(messages[2:])
		body := messages[messageHeader:min(len(messages), messageHeader+size)]
		switch kind := messages[0]; {
		case kind == serverHello && len(body) > sessionIDAt && body[0] == tlsMajor:
			if id, idSize := body[sessionIDAt+1:], int(body[sessionIDAt]); 0 < idSize && idSize <= min(len(id), randomSize) {
				f.found.add(Clue{Token: newToken(sessionID, id[:idSize])})
			}
		case kind == clientKeyExchange && size >= minRSACiphertext && len(body) >= 2+rsaTokenSize:
			ciphertext := body
			if be16(body) == size-2 { // SSL 3 has no length here
				ciphertext = body[2:]
			}
			f.found.add(Clue{Token: newToken(rsaCiphertext, ciphertext[:rsaTokenSize])})
		}
		messages = messages[messageHeader+len(body):]
	}
}

// renegotiates reports whether a record is an encrypted handshake message other
// than Finished. Its hello, and so its token, can be read only with the old keys.
func renegotiates(record []byte) bool {
	if len(record) > dtlsRecordHeader && record[0] == handshakeRecord && record[1] == dtlsMajor {
		const dtlsMessageHeader = 12
		size := be16(record[dtlsRecordHeader-2:])
		return record[3] == 0 && record[4] != 0 && size > maxFinished+dtlsMessageHeader && dtlsRecordHeader+size == len(record)
	}
	content, size, ok := tlsRecordOf(record)
	if !ok || record[0] != handshakeRecord || size <= maxFinished || len(content) < messageHeader {
		return false
	}
	const lastMessageType = 24
	inTheClear := content[0] <= lastMessageType && content[1] == 0 && (content[0] != 0 || size == messageHeader)
	return !inTheClear
}

// beginsRenegotiation looks at the records that follow each other from the start of a payload.
func beginsRenegotiation(payload []byte) bool {
	for {
		content, _, ok := tlsRecordOf(payload)
		if !ok {
			return false
		}
		if renegotiates(payload) {
			return true
		}
		payload = payload[tlsRecordHeader+len(content):]
	}
}

// sshCookieOf finds a key exchange at the start of a payload, or after the greeting there.
//
//	length (4) | padding | 20 | cookie (16) | length (4) | algorithms
func sshCookieOf(payload []byte) (_ Token, found bool) {
	const keyExchange, cookieAt = 20, 6
	if bytes.HasPrefix(payload, []byte("SSH-")) {
		_, payload, _ = bytes.Cut(payload, []byte{'\n'})
	}
	if len(payload) < cookieAt+sshCookieSize+4 || payload[cookieAt-1] != keyExchange || be16(payload) != 0 || be16(payload[cookieAt+sshCookieSize:]) != 0 {
		return Token{}, false
	}
	return newToken(sshCookie, payload[cookieAt:][:sshCookieSize]), true
}
