package signature

// SSH begins with a banner from each end.
var SSH = Signature{First: "S", TCP: func(m *Message) Evidence {
	return Proof.If(fits(m.Data, "SSH-#.#-") || begins(m.Data, "SSH-1.99-"))
}}

// VNC begins with the version of RFB from each end.
var VNC = Signature{First: "R", TCP: func(m *Message) Evidence { return Proof.If(fits(m.Data, "RFB ###.###\n")) }}

// Telnet shows only when it negotiates options.
var Telnet = Signature{First: "\xff", Port: 23, TCP: func(m *Message) Evidence {
	const command, do = 3, 0xfd
	switch data := m.Data; {
	case !isTelnetOption(data):
		return None
	case len(data) > command:
		return Proof.If(isTelnetOption(data[command:]) && (len(data) == 2*command || data[2*command] == 0xff || isText(data[2*command:])))
	case data[1] >= do:
		return Request
	}
	return Reply
}}

// isTelnetOption reports whether data begins with WILL, WON'T, DO or DON'T and an assigned option.
func isTelnetOption(data []byte) bool {
	const interpretAsCommand, will, dont, lastOption = 0xff, 0xfb, 0xfe, 49
	return len(data) >= 3 && data[0] == interpretAsCommand && will <= data[1] && data[1] <= dont && data[2] <= lastOption
}

// isText reports whether data begins as a prompt or a banner does.
func isText(data []byte) bool { return data[0] == '\r' || data[0] == '\n' || isPrintable(data[:1]) }

// RDP shares its first headers, TPKT and X.224, with industrial protocols. What follows them tells it.
var RDP = Signature{First: "\x03\xff",
	TCP: func(m *Message) Evidence {
		const request, confirm, connect = "\x03\x00???\xe0\x00\x00???", "\x03\x00\x00\x13\x0e\xd0?????", "\x03\x00??\x02\xf0\x80\x7f\x65"
		return Proof.If(fits(m.Data, request+"Cookie: ") || fits(m.Data, request+"\x01?\x08\x00") ||
			fits(m.Data, confirm+"??\x08\x00") || fits(m.Data, connect) && contains(m.Data, "Duca"))
	},
	// The first datagram acknowledges nothing, has the flag SYN, and is padded to the path's MTU.
	UDP: func(m *Message) Evidence {
		const minMTU, maxMTU = 1132, 1232
		isMTU := func(size int) bool { return minMTU <= size && size <= maxMTU }
		data := m.Data
		return Proof.If(len(data) >= 16 && begins(data, "\xff\xff\xff\xff") && data[7]&1 != 0 && isMTU(m.Size) && isMTU(be16(data[12:])) && isMTU(be16(data[14:])))
	},
}
