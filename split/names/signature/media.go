package signature

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// SIP and RTSP have the lines of HTTP, with a version and a scheme of their own.
var (
	SIP  = likeHTTP("SIP/2.0", "sip:", "sips:")
	RTSP = likeHTTP("RTSP/#.0", "rtsp://", "rtsps://")
)

func likeHTTP(version string, schemes ...string) Signature {
	status := version + " ###"
	judge := func(m *Message) Evidence {
		if fits(m.Data, status) {
			return Proof
		}
		method := slices.IndexFunc(m.Data, func(c byte) bool { return (c < 'A' || c > 'Z') && c != '_' })
		if method < len("ACK") || m.Data[method] != ' ' {
			return None
		}
		line, whole := firstLine(m.Data[method:])
		if whole {
			return Proof.If(fits(line[bytes.LastIndexByte(line, ' ')+1:], version))
		}
		return Proof.If(begins(line[1:], schemes...))
	}
	return Signature{First: upper, TCP: judge, UDP: judge}
}

// RTP has next to no fixed bits, so it shows only in a run of packets from one source.
// Over TCP, a length comes before each packet.
//
//	version 2 and flags | marker and payload type | sequence number (2) | timestamp (4) | source (4)
var RTP = Signature{First: between(0, 5) + between(0x80, 0xbf), UDP: judgeRTP, TCP: func(m *Message) Evidence {
	packet, ok := m.unframed()
	return judgeRTP(&packet).If(ok)
}}

func judgeRTP(m *Message) Evidence {
	const header, version, maxTimeStep = 12, 2, 1 << 20
	const lastStaticType, firstDynamicType = 63, 96 // RTCP's types lie between them
	data, previous := m.Data, m.Previous
	if len(data) < header || data[0]>>6 != version || lastStaticType < data[1]&0x7f && data[1]&0x7f < firstDynamicType {
		return None
	}
	if len(previous) < header || previous[0]>>6 != version || be32(data[8:]) != be32(previous[8:]) {
		return Possible
	}
	// Video may step back in time. Without a source or a clock, the counter could be anything's.
	timeStep := be32(data[4:]) - be32(previous[4:])
	isTimely := timeStep+maxTimeStep < 2*maxTimeStep && (timeStep != 0 || be32(data[4:]) != 0 && be32(data[8:]) != 0)
	return max(Possible, Sequel.If(isTimely && follows(binary.BigEndian.Uint16(data[2:]), binary.BigEndian.Uint16(previous[2:]))))
}

// STUN includes TURN. Over TCP, ICE puts a length before each message.
//
//	type (2) | length (2) | magic cookie (4), except in RFC 3489 | transaction (12) | attributes
var STUN = Signature{First: between(0, 0x3f), Port: 3478,
	TCP: func(m *Message) Evidence {
		return Proof.If(IsSTUN(m.Data) || len(m.Data) > 2 && IsSTUN(m.Data[2:]) && be16(m.Data) == stunHeader+be16(m.Data[4:]))
	},
	UDP: func(m *Message) Evidence {
		const bindingRequest, bindingResponse = "\x00\x01", "\x01\x01"
		switch {
		case len(m.Data) < stunHeader || stunHeader+be16(m.Data[2:]) != m.Size || m.Size%4 != 0:
			return None
		case IsSTUN(m.Data):
			return Proof
		case !looksEncrypted(m.Data[4:stunHeader]):
			return None
		}
		return max(Request.If(begins(m.Data, bindingRequest)), Reply.If(begins(m.Data, bindingResponse)))
	},
}

const stunHeader = 20

// IsSTUN reports whether data begins with a header that has STUN's magic cookie.
func IsSTUN(data []byte) bool { return len(data) >= stunHeader && hasAt(data, 4, "\x21\x12\xa4\x42") }
