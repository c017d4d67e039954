package testcap

import (
	"crypto/sha256"
	"slices"
	"strings"
)

// A Dialogue is the start of a session of an application protocol.
type Dialogue struct {
	// App is the protocol's name, as capsplit shows it.
	App string
	UDP bool
	// Messages begin with > if the client sends them, and with < if the server does.
	Messages []string
}

// Frames returns the dialogue's packets. Over TCP they follow a handshake, and have up to size bytes each.
func (d Dialogue) Frames(client, server string, size int) (frames [][]byte) {
	if !d.UDP {
		frames = Handshake(client, server)
	}
	ends := map[byte][2]string{'>': {client, server}, '<': {server, client}}
	next := map[byte]uint32{'>': 1, '<': 1}
	for _, message := range d.Messages {
		sender, payload := message[0], []byte(message[1:])
		src, dst := ends[sender][0], ends[sender][1]
		if d.UDP {
			frames = append(frames, UDP(src, dst, payload))
			continue
		}
		for part := range slices.Chunk(payload, size) {
			frames = append(frames, TCP(src, dst, Segment{Flags: "A", Seq: next[sender], Payload: part}))
			next[sender] += uint32(len(part))
		}
	}
	return frames
}

// ciphertext returns bytes that look random, and are always the same.
func ciphertext(size int) string {
	var text []byte
	for len(text) < size {
		digest := sha256.Sum256(text)
		text = append(text, digest[:]...)
	}
	return string(text[:size])
}

// Dialogues returns at least one for each protocol that is told by a signature.
func Dialogues() []Dialogue {
	tcp := func(app string, messages ...string) Dialogue { return Dialogue{app, false, messages} }
	udp := func(app string, messages ...string) Dialogue { return Dialogue{app, true, messages} }
	zeros := func(size int) string { return strings.Repeat("\x00", size) }
	const kerberos = "\x6a\x0e\x30\x0c\xa1\x03\x02\x01\x05\xa2\x03\x02\x01\x0a\xa4\x00"
	const invite = ">INVITE sip:bob@a.example SIP/2.0\r\nCSeq: 1 INVITE\r\n\r\n"
	rtp := func(number string) string {
		return ">\x80\x00\x00" + number + "\x00\x00" + number + "\x00SSRC" + ciphertext(160)
	}
	wireGuard := func(number string) string { return ">\x04\x00\x00\x00peer" + number + zeros(7) + ciphertext(48) }
	return []Dialogue{
		tcp("http2", ">"+HTTP2Preface),
		tcp("ssh", "<SSH-2.0-OpenSSH_9.6\r\n", ">SSH-2.0-Go\r\n"),
		tcp("telnet", "<\xff\xfd\x18\xff\xfd\x20\xff\xfd\x23", ">\xff\xfb\x18"),
		tcp("rdp", ">\x03\x00\x00\x13\x0e\xe0\x00\x00\x00\x00\x00\x01\x00\x08\x00\x03\x00\x00\x00"),
		tcp("vnc", "<RFB 003.008\n", ">RFB 003.008\n"),
		tcp("smb", ">\x00\x00\x00\x40\xfeSMB\x40"+zeros(59)),
		tcp("kerberos", ">\x00\x00\x00\x10"+kerberos),
		udp("kerberos", ">"+kerberos),
		tcp("ldap", ">\x30\x0c\x02\x01\x01\x60\x07\x02\x01\x03\x04\x00\x80\x00"),
		tcp("ftp", "<220 smtp.example is ready, and greets with a line that is longer than most\r\n", ">USER anonymous\r\n", "<331 Go on\r\n"),
		udp("tftp", ">\x00\x01boot.img\x00octet\x00"),
		udp("tftp", "<\x00\x03\x00\x01"+ciphertext(100), ">\x00\x04\x00\x01"),
		tcp("smtp", "<220 ftp.example ready\r\n", ">HELO client.example\r\n", "<250 Hello\r\n"),
		tcp("imap", "<* OK ready\r\n", ">a1 login ann secret\r\n"),
		tcp("pop3", "<+OK ready\r\n", ">USER ann\r\n"),
		tcp("sip", invite),
		udp("sip", invite),
		tcp("rtsp", ">OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n"),
		udp("rtp", rtp("\x01"), rtp("\x02"), rtp("\x03")),
		udp("stun", ">\x00\x01\x00\x00\x21\x12\xa4\x42"+ciphertext(12)),
		udp("ntp", ">\x23"+zeros(47), "<\x24\x02\x06\xe9"+zeros(12)+ciphertext(32)),
		udp("dhcp", ">\x01\x01\x06"+zeros(233)+"\x63\x82\x53\x63\x35\x01\x01\xff"),
		udp("snmp", ">\x30\x18\x02\x01\x01\x04\x06public\xa0\x0b\x02\x01\x01\x02\x01\x00\x02\x01\x00\x30\x00"),
		udp("syslog", "><34>Oct 11 22:14:15 host su: failed"),
		tcp("syslog", ">21 <34>1 - host su - - -"),
		tcp("mysql", "<\x0c\x00\x00\x00\x0a8.0.36\x00\x01\x00\x00\x00"),
		tcp("postgresql", ">\x00\x00\x00\x12\x00\x03\x00\x00user\x00ann\x00\x00"),
		tcp("redis", ">*2\r\n$3\r\nGET\r\n$1\r\na\r\n", "<$-1\r\n"),
		tcp("mqtt", ">\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00"),
		tcp("modbus", ">\x00\x01\x00\x00\x00\x06\x01\x03\x00\x00\x00\x01", "<\x00\x01\x00\x00\x00\x05\x01\x03\x02\x00\x2a"),
		tcp("bittorrent", ">\x13BitTorrent protocol"+zeros(8)+ciphertext(40)),
		udp("bittorrent", ">d1:ad2:id20:"+ciphertext(20)+"e1:q4:ping1:t2:aa1:y1:qe"),
		udp("wireguard", ">\x01\x00\x00\x00"+ciphertext(128)+zeros(16)),
		udp("wireguard", wireGuard("\x07"), wireGuard("\x08"), wireGuard("\x09")),
		udp("openvpn", ">\x38"+ciphertext(8)+zeros(5)),
		tcp("openvpn", ">\x00\x0e\x38"+ciphertext(8)+zeros(5)),
	}
}

// HTTP2Preface is what a client sends first, with its empty settings.
const HTTP2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00"

// HTTP2Frame returns a frame of stream 1.
func HTTP2Frame(kind, flags byte, payload string) string {
	return string([]byte{0, byte(len(payload) >> 8), byte(len(payload)), kind, flags, 0, 0, 0, 1}) + payload
}
