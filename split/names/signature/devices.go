package signature

import "encoding/binary"

// MQTT names itself when it connects. Its connections last long, so most are caught later.
//
//	type and flags | length (varint) | body
var MQTT = Signature{First: "\x10\x20\x40\xc0\xd0" + between(0x30, 0x3d), Port: 1883, TCP: func(m *Message) Evidence {
	const connect, connected, publish, published, ping, pong = 1, 2, 3, 4, 12, 13
	const maxLengthBytes, minTopic = 4, 3
	size, lengthBytes := binary.Uvarint(m.Data[1:min(len(m.Data), 1+maxLengthBytes)])
	if lengthBytes <= 0 {
		return None
	}
	body := m.Data[1+lengthBytes:]
	fills := size == uint64(len(body))
	switch m.Data[0] >> 4 {
	case connect:
		return Proof.If(begins(body, "\x00\x04MQTT", "\x00\x06MQIsdp"))
	case publish:
		return Request.If(fills && fits(body, "\x00?") && minTopic <= body[1] && 2+int(body[1]) <= len(body) && isPrintable(body[2:][:body[1]]))
	case connected, published:
		return Reply.If(fills && size == 2)
	case ping:
		return Request.If(fills && size == 0)
	case pong:
		return Reply.If(fills && size == 0)
	}
	return None
}}

// Modbus has little but a length, which must suit the function.
//
//	transaction (2) | 0 (2) | length (2) | unit | function | data
var Modbus = Signature{Port: 502, TCP: judgeModbus, UDP: judgeModbus}

func judgeModbus(m *Message) Evidence {
	const header, exception, lastException = 8, 0x80, 11
	const readCoils, readInputs, readHolding, readRegisters, writeCoil, writeRegister, writeCoils, writeRegisters = 1, 2, 3, 4, 5, 6, 15, 16
	const addressAndCount = 4
	if len(m.Data) < header || !hasAt(m.Data, 2, "\x00\x00\x00") {
		return None
	}
	end := header - 2 + int(m.Data[5])
	if end < header || end > len(m.Data) || end < len(m.Data) && !hasAt(m.Data, end+2, "\x00\x00\x00") {
		return None
	}
	data := m.Data[header:end]
	countsRest := func(at int) bool { return len(data) > at+1 && int(data[at]) == len(data)-at-1 }
	switch function := m.Data[header-1]; function {
	case readCoils, readInputs, readHolding, readRegisters:
		return max(Request.If(len(data) == addressAndCount), Reply.If(countsRest(0)))
	case writeCoil, writeRegister:
		return Echo.If(len(data) == addressAndCount)
	case writeCoils, writeRegisters:
		return max(Request.If(countsRest(addressAndCount)), Reply.If(len(data) == addressAndCount))
	case 7, 8, 11, 12, 17, 20, 21, 22, 23, 24, 43, 90: // diagnostics, files and identification, which have many forms
		return Request
	default:
		return Reply.If(function > exception && len(data) == 1 && data[0]-1 < lastException)
	}
}
