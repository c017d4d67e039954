package signature

// NTP has no fixed bytes, but each field of its header has a narrow range.
//
//	leap, version and mode | stratum | poll | precision | root delay (4) | root dispersion (4) | ...
var NTP = Signature{Port: 123, UDP: func(m *Message) Evidence {
	const symmetricActive, symmetricPassive, client, server, broadcast, control, private = 1, 2, 3, 4, 5, 6, 7
	data := m.Data
	if version := data[0] >> 3 & 7; version < 1 || version > 4 || m.Size%4 != 0 {
		return None
	}
	switch data[0] & 7 {
	case symmetricActive, client, broadcast:
		return Request.If(isNTPTime(m))
	case symmetricPassive, server:
		// A server always says when it sent the reply, which ends the header.
		return Reply.If(isNTPTime(m) && (len(data) < ntpHeader || zeros(data[ntpHeader-8:ntpHeader]) < 8))
	case control:
		const header, lastOperation, maxPadding = 12, 12, 28
		return Request.If(len(data) >= header && data[1]&0x1f-1 < lastOperation && uint(m.Size-header-be16(data[10:])) <= maxPadding)
	case private: // such as monlist, which attacks use
		const lastPrivateRequest = 45
		return Request.If(len(data) >= 8 && data[2]&^1 == 2 && data[3] <= lastPrivateRequest && data[4] == 0 && data[6] == 0)
	}
	return None
}}

const ntpHeader = 48

// hasNTPSize allows for a MAC, the longer one of Windows, or extension fields.
func hasNTPSize(m *Message) bool {
	const maxMAC, windowsMAC, minField = 36, 72, 16
	extra := m.Size - ntpHeader
	if extra <= maxMAC || extra == windowsMAC || len(m.Data) < ntpHeader+4 {
		return extra >= 0
	}
	field := be16(m.Data[ntpHeader+2:])
	return minField <= field && field <= extra && field%4 == 0
}

func isNTPTime(m *Message) bool {
	const unsynchronised, maxPoll, finestPrecision = 16, 17, -32
	data := m.Data
	if len(data) < 12 || !hasNTPSize(m) {
		return false
	}
	isSmall := func(high byte) bool { return high == 0 || high == 0xff }
	poll, precision := int8(data[2]), int8(data[3])
	// Some clients state a precision of 32, to tell nothing about themselves.
	return data[1] <= unsynchronised && -maxPoll <= poll && poll <= maxPoll &&
		finestPrecision <= precision && precision <= -finestPrecision && isSmall(data[4]) && data[8] == 0
}

// DHCP has a magic cookie after the fields of BOOTP. A short snap length leaves only their start.
var DHCP = Signature{First: "\x01\x02", Port: 67, UDP: func(m *Message) Evidence {
	const cookieAt, cookie, overEthernet = 236, "\x63\x82\x53\x63", "?\x01\x06"
	if len(m.Data) >= cookieAt+len(cookie) {
		return Proof.If(hasAt(m.Data, cookieAt, cookie))
	}
	return Request.If(m.Size > cookieAt && fits(m.Data, overEthernet))
}}

// Syslog has a priority in angle brackets, and then text. Over TCP, a length may come first.
var Syslog = Signature{First: "<" + digits, UDP: judgeSyslog, TCP: func(m *Message) Evidence {
	if _, rest, ok := cutNumber(m.Data); ok && begins(rest, " <") {
		return judgeSyslog(&Message{Data: rest[1:]})
	}
	return judgeSyslog(m)
}}

func judgeSyslog(m *Message) Evidence {
	const maxPriority, minText = 191, 8
	priority, rest, ok := cutNumber(m.Data[1:])
	return Proof.If(m.Data[0] == '<' && ok && priority <= maxPriority && len(rest) > minText && rest[0] == '>' && isPrintable(rest[1:1+minText]))
}
