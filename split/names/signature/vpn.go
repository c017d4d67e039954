package signature

import (
	"encoding/binary"
	"slices"
)

// WireGuard has handshakes of fixed sizes, and data with a receiver and a counter.
//
//	type | 0 (3) | sender or receiver (4) | counter (8, little-endian), in data | ciphertext
var WireGuard = Signature{First: "\x01\x02\x04", Port: 51820, UDP: func(m *Message) Evidence {
	const initiation, response, transport = 1, 2, 4
	const initiationSize, responseSize, header, tag = 148, 92, 16, 16
	data, previous := m.Data, m.Previous
	if len(data) < header+tag || !hasAt(data, 1, "\x00\x00\x00") {
		return None
	}
	if data[0] != transport {
		isHandshake := data[0] == initiation && m.Size == initiationSize || data[0] == response && m.Size == responseSize
		lastMAC := min(len(data), m.Size-tag)
		switch {
		case !isHandshake || !looksEncrypted(data[header:lastMAC]):
			return None
		case zeros(data[lastMAC:]) == tag: // as it is unless the peer is under load
			return Proof
		case data[0] == initiation:
			return Request
		}
		return Reply
	}
	isNext := len(previous) >= header && string(data[:8]) == string(previous[:8]) &&
		follows(binary.LittleEndian.Uint64(data[8:]), binary.LittleEndian.Uint64(previous[8:]))
	return max(Possible, Sequel.If(isNext && looksEncrypted(data[header:header+tag])))
}}

// OpenVPN begins with a reset from each end. Over TCP, a length comes before each packet.
//
//	opcode and key | session (8) | HMAC, replay counter (4) and time (4), if any | acknowledgements | packet ID (4)
var OpenVPN = Signature{First: "\x00\x01\x02\x03\x38\x40\x50" + between(0x48, 0x4f), Port: 1194, UDP: judgeOpenVPN,
	TCP: func(m *Message) Evidence {
		packet, ok := m.unframed()
		return judgeOpenVPN(&packet).If(ok)
	},
}

func judgeOpenVPN(m *Message) Evidence {
	const clientReset, serverReset, clientResetWithKey, dataWithPeer = 7, 8, 10, 9
	const header, firstPacket, firstAcknowledgement = 9, "\x00\x00\x00\x00\x00", "\x01\x00\x00\x00\x00????????\x00\x00\x00\x00"
	data := m.Data
	if len(data) <= header {
		return None
	}
	opcode, rest := data[0]>>3, data[header:]
	if opcode == dataWithPeer { // which has a peer (3) and a counter (4)
		isNext := len(m.Previous) > header && be32(data) == be32(m.Previous) && follows(be32(data[4:]), be32(m.Previous[4:]))
		return max(Possible, Sequel.If(isNext && looksEncrypted(rest))).If(data[1] == 0)
	}
	if !looksEncrypted(data[1:header]) {
		return None
	}
	switch opcode {
	case clientReset, clientResetWithKey:
		return max(Proof.If(string(rest) == firstPacket), Request.If(hasFirstReplayCounter(rest)))
	case serverReset:
		return max(Proof.If(len(rest) == len(firstAcknowledgement) && fits(rest, firstAcknowledgement)), Reply.If(hasFirstReplayCounter(rest)))
	}
	return None
}

// hasFirstReplayCounter looks for a low counter and a time. They follow the HMAC under
// tls-auth, and come first under tls-crypt, whose second version sets some high bits.
func hasFirstReplayCounter(data []byte) bool {
	const maxCounter = 16
	return slices.ContainsFunc([]int{0, 16, 20, 28, 32, 48, 64}, func(at int) bool {
		return len(data) >= at+8 && (data[at] == 0 || data[at] == 0x0f) && be16(data[at+1:]) == 0 &&
			data[at+3]-1 < maxCounter && looksEncrypted(data[:at]) && be32(data[at+4:]) != 0
	})
}
