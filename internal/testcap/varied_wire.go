package testcap

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// PKTAP is the link type of macOS captures. The first release could not see through it.
const PKTAP = 258

const (
	linuxCooked = 113
	// No reader knows what a private link type holds.
	privateLink = 147
)

// OnLink returns an Ethernet frame as a link of another type would carry it.
func OnLink(linkType uint16, frame []byte) []byte {
	switch linkType {
	case Raw:
		return RawIP(frame)
	case linuxCooked:
		return slices.Concat([]byte{0, 0, 0, 1, 0, 6}, frame[6:12], []byte{0, 0}, frame[12:])
	case PKTAP:
		const size, packetRecord = 108, 1
		header := make([]byte, size)
		copy(header, append(Format{}.Words(size, packetRecord, Ethernet), "en0"...))
		return append(header, frame...)
	}
	return frame
}

func isIPv4(frame []byte) bool { return frame[12] == 8 && frame[13] == 0 }

// wrapper returns what puts each frame of a conversation into tags or a tunnel.
func (d *drawing) wrapper() func(frame []byte) []byte {
	const far = "192.0.2.2"
	near, network := fmt.Sprint("192.0.2.", 10+d.IntN(3)), byte(1+d.IntN(3))
	overUDP := func(port string, parts ...[]byte) []byte {
		return UDP(near+":50000", far+":"+port, slices.Concat(parts...))
	}
	shim := func(frame []byte, header ...byte) []byte { return slices.Concat(frame[:12], header, frame[12:]) }
	if !d.oneIn(3) {
		return func(frame []byte) []byte { return frame }
	}
	kind := pick(d, "VLAN", "VLAN", "QinQ", "Arista", "Cisco", "ERSPAN", "GRE", "IP in IP", "VXLAN", "VXLAN", "Geneve", "GTP-U", "TZSP")
	return func(frame []byte) []byte {
		switch kind {
		case "VLAN":
			return Tagged(frame, network)
		case "QinQ":
			return Tagged(frame, 9, network)
		case "Arista":
			return shim(frame, 0xd2, 0x8b, 0, 1, 0, 0x10, 0, 0, 0, 0, 0, 0, 0, 0)
		case "Cisco":
			return WithCiscoTime(frame)
		case "ERSPAN":
			return InERSPAN(near, frame)
		case "GRE":
			return IP(near, far, 47, append([]byte{0, 0}, frame[12:]...))
		case "IP in IP":
			if isIPv4(frame) {
				return IP(near, far, 4, RawIP(frame))
			}
			return IP(near, far, 41, RawIP(frame))
		case "VXLAN":
			return overUDP("4789", []byte{8, 0, 0, 0, 0, 0, network, 0}, frame)
		case "Geneve":
			return overUDP("6081", []byte{0, 0, 0x65, 0x58, 0, 0, network, 0}, frame)
		case "GTP-U":
			packet := RawIP(frame)
			return overUDP("2152", []byte{0x30, 0xff, byte(len(packet) >> 8), byte(len(packet)), 0, 0, 0, network}, packet)
		}
		return overUDP("37008", []byte{1, 0, 0, 1, 1}, frame)
	}
}

func dnsMessage(name string, answer bool) []byte {
	message := []byte{0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0}
	for label := range strings.SplitSeq(name, ".") {
		message = append(append(message, byte(len(label))), label...)
	}
	message = append(message, 0, 0, 1, 0, 1)
	if answer {
		message[2], message[7] = 0x81, 1
		message = append(message, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 10, 0, 1, 1)
	}
	return message
}

func clientHello(name string, clientRandom []byte) []byte {
	sized := func(parts ...[]byte) []byte {
		body := slices.Concat(parts...)
		return append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...)
	}
	serverName := slices.Concat([]byte{0, 0}, sized(sized([]byte{0}, sized([]byte(name)))))
	ciphers, noSession, noCompression := sized([]byte{0x13, 1, 0xc0, 0x2f}), []byte{0}, []byte{1, 0}
	hello := sized([]byte{3, 3}, clientRandom, noSession, ciphers, noCompression, sized(serverName))
	return append([]byte{22, 3, 1}, sized([]byte{1, 0}, hello)...)
}
