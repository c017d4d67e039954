package signature

import (
	"bytes"
	"encoding/binary"
)

// MySQL begins with the server's greeting, or its refusal. MariaDB is the same.
//
//	length (3, little-endian) | number in the exchange | body
var MySQL = Signature{Port: 3306, TCP: func(m *Message) Evidence {
	const header, login, loginFiller = 4, 32, 13
	const tooManyConnections, hostBlocked, hostNotAllowed = "\xff\x10\x04", "\xff\x69\x04", "\xff\x6a\x04"
	data := m.Data
	if len(data) <= header || data[2] != 0 || data[3] > 1 {
		return None
	}
	body := data[header:]
	fills := int(binary.LittleEndian.Uint16(data)) == len(body)
	if data[3] == 1 {
		isLogin := fills && len(data) >= login && data[loginFiller-1] != 0 && zeros(data[loginFiller:login]) == login-loginFiller
		isResult := fits(data, "\x01\x00\x00\x01???\x00\x02\x03def") || fills && fits(data, "?\x00\x00\x01\x00??????")
		return max(Request.If(isLogin), Reply.If(isResult))
	}
	if data[1] == 0 && (fits(body, "\n#.#") || fits(body, "\n##.#") || fills && begins(body, tooManyConnections, hostBlocked, hostNotAllowed)) {
		return Proof
	}
	const query, prepare, noAttributes = "\x03", "\x16", "\x00\x01"
	return Request.If(fills && begins(body, query, prepare) && beginsWithWord(bytes.TrimPrefix(body[1:], []byte(noAttributes)),
		"SELECT", "INSERT", "UPDATE", "DELETE", "SET", "SHOW"))
}}

// PostgreSQL begins with a length and a version, or a code in its place. Later messages have a type first.
var PostgreSQL = Signature{First: "\x00RQPBTC12", Port: 5432, TCP: func(m *Message) Evidence {
	const special, startup = "\x00\x00\x00?\x04\xd2\x16", "\x00\x00??\x00\x03\x00?"
	const readyForQuery, sync = "Z\x00\x00\x00\x05?", "S\x00\x00\x00\x04"
	data := m.Data
	if fits(data, special) || fits(data, startup) && contains(data, "user\x00", "database\x00") {
		return Proof
	}
	if !fits(data, "?\x00\x00??") {
		return None
	}
	switch data[0] {
	case 'R':
		return Reply.If(fits(data, "R\x00\x00\x00?\x00\x00\x00") && data[4] >= 8)
	case 'Q':
		return Request.If(1+be16(data[3:]) == len(data) && bytes.IndexByte(data[5:], 0) == len(data)-6)
	case 'P', 'B':
		return Request.If(bytes.HasSuffix(data, []byte(sync)))
	}
	return Reply.If(fits(data[max(0, len(data)-len(readyForQuery)):], readyForQuery))
}}

// Redis has commands that are arrays of strings, or plain lines if a person types them.
var Redis = Signature{First: "*+-$GSIgsi", TCP: func(m *Message) Evidence {
	data := m.Data
	if rest, ok := cutRedisLength(data, '*'); ok {
		command, ok := cutRedisLength(rest, '$')
		return Proof.If(ok && len(command) > 0 && isLetter(command[0]))
	}
	if _, isString := cutRedisLength(data, '$'); isString || begins(data, "+OK\r\n") {
		return Reply
	}
	return max(Proof.If(begins(data, "+PONG\r\n", "-NOAUTH ", "-DENIED Redis")), Request.If(beginsWithWord(data, "GET", "SET", "INFO")))
}}

// cutRedisLength returns what follows a line with a type and a length.
func cutRedisLength(data []byte, kind byte) (rest []byte, ok bool) {
	if len(data) == 0 || data[0] != kind {
		return nil, false
	}
	if _, rest, ok = cutNumber(data[1:]); !ok {
		return nil, false
	}
	return bytes.CutPrefix(rest, []byte("\r\n"))
}
