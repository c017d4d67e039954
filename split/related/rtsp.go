package related

import (
	"bytes"
	"cmp"
	"net/netip"
)

// rtsp announces the ports in Transport headers (RFC 2326).
func rtsp() protocol {
	return protocol{
		keywords:      []string{"RTSP/", "SETUP ", "DESCRIBE ", "OPTIONS RTSP"},
		newLineReader: func() lineReader { return new(rtspReader) },
	}
}

type rtspReader struct{ inReply bool }

func (r *rtspReader) readLine(p *packet, line []byte) {
	if transports, found := cutKeyword(line, "TRANSPORT:"); found {
		for transport := range bytes.SplitSeq(transports, []byte(",")) {
			r.readTransport(p, transport)
		}
	} else if bytes.HasPrefix(line, []byte("SETUP ")) {
		r.inReply = false
	} else if bytes.Contains(line, []byte("RTSP/1.0 200")) { // interleaved media may come before it
		r.inReply = true
	}
}

// readTransport reads "RTP/AVP;unicast;client_port=4588-4589;server_port=6256-6257".
func (r *rtspReader) readTransport(p *packet, transport []byte) {
	parameters := map[string][]byte{}
	for parameter := range bytes.SplitSeq(transport, []byte(";")) {
		name, value, _ := bytes.Cut(bytes.TrimSpace(parameter), []byte("="))
		parameters[string(bytes.ToLower(name))] = value
	}
	client, server := p.sender(), p.receiver()
	if r.inReply {
		client, server = server, client
	}
	announce := func(a announcement, addr netip.Addr, ports []byte, peer netip.Addr) {
		first, last, _ := bytes.Cut(ports, []byte("-"))
		p.announce(a, addr, parsePort(first), peer)
		p.announce(a, addr, parsePort(last), peer)
	}
	destination := parseAddr(parameters["destination"])
	announce(announcement{kind: media}, client, parameters["client_port"], netip.Addr{})
	announce(announcement{kind: media}, destination, parameters["client_port"], netip.Addr{})
	announce(announcement{kind: media}, destination, parameters["port"], netip.Addr{})
	// A server may send all its streams from one port, so that counts only where NAT has changed the client's.
	announce(announcement{kind: media, isWeak: true}, cmp.Or(parseAddr(parameters["source"]), server), parameters["server_port"], client)
}
