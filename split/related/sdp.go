package related

import (
	"bytes"
	"cmp"
	"net/netip"
)

// An sdpReader announces where the sender of a description receives media over UDP (RFC 8866).
// An offer is enough to link media that starts before the answer.
type sdpReader struct {
	// addr is that of the whole description.
	addr netip.Addr
	// medium has what was read since the last m= line, if inMedium.
	medium   sdpMedium
	inMedium bool
}

type sdpMedium struct {
	addr, rtcpAddr netip.Addr
	// A port is 0 if it is not used.
	port, rtcpPort uint16
}

func (r *sdpReader) readLine(p *packet, line []byte) {
	if len(line) < 2 || line[1] != '=' {
		return
	}
	switch fields := bytes.Fields(line[2:]); {
	case line[0] == 'v':
		r.endMedia(p)
		*r = sdpReader{}
	case line[0] == 'm':
		r.endMedia(p)
		r.medium, r.inMedium = parseMedium(fields), true
	case line[0] == 'c' && r.inMedium:
		r.medium.addr = parseConnection(fields)
	case line[0] == 'c':
		r.addr = parseConnection(fields)
	case line[0] == 'a' && len(fields) > 0:
		r.readAttribute(p, fields)
	}
}

// parseMedium reads the fields of "audio 49170 RTP/AVP 0".
func parseMedium(fields [][]byte) (m sdpMedium) {
	if len(fields) < 3 || bytes.HasPrefix(fields[2], []byte("TCP")) {
		return m
	}
	port, _, _ := bytes.Cut(fields[1], []byte("/"))
	m.port = parsePort(port)
	if m.port != 0 && bytes.Contains(fields[2], []byte("RTP/")) {
		m.rtcpPort = m.port + 1
	}
	return m
}

// parseConnection reads the fields of "IN IP4 233.252.0.1/127".
func parseConnection(fields [][]byte) netip.Addr {
	if len(fields) < 3 {
		return netip.Addr{}
	}
	addr, _, _ := bytes.Cut(fields[2], []byte("/"))
	return parseAddr(addr)
}

// readAttribute reads those of RFC 3605, 5761 and 8839.
func (r *sdpReader) readAttribute(p *packet, fields [][]byte) {
	const transport, addr, port = 2, 4, 5 // of a candidate
	switch name, value, _ := bytes.Cut(fields[0], []byte(":")); string(name) {
	case "rtcp":
		r.medium.rtcpAddr, r.medium.rtcpPort = parseConnection(fields[1:]), parsePort(value)
	case "rtcp-mux": // an answer that declines it announces its own port for RTCP
		r.medium.rtcpPort = 0
	case "candidate":
		if len(fields) > port && bytes.EqualFold(fields[transport], []byte("UDP")) {
			p.announceMedia(parseAddr(fields[addr]), parsePort(fields[port]))
		}
	}
}

// endMedia announces the medium whose lines have ended.
func (r *sdpReader) endMedia(p *packet) {
	if m := &r.medium; m.port != 0 {
		addr := cmp.Or(m.addr, r.addr, p.sender())
		p.announceMedia(addr, m.port)
		p.announceMedia(cmp.Or(m.rtcpAddr, addr), m.rtcpPort)
	}
	r.medium = sdpMedium{}
}

// announceMedia also guesses the public address of a sender that is behind NAT.
func (p *packet) announceMedia(addr netip.Addr, port uint16) {
	p.announce(announcement{kind: media}, addr, port, netip.Addr{})
	if addr.IsPrivate() && !p.sender().IsPrivate() {
		p.announce(announcement{kind: media, isWeak: true}, p.sender(), port, netip.Addr{})
	}
}
