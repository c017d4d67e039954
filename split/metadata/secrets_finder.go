package metadata

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/tlswire"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A handshake is the identifier that a packet shows of a session's keys.
type handshake struct {
	id identifier
	// offersECH is set for a hello that may wrap another, with a random of its own.
	offersECH bool
}

// findings are what one packet shows.
type findings struct {
	handshakes []handshake
	// hidden is set if the packet belongs to a handshake whose identifier cannot be read.
	hidden bool
}

func (f *findings) add(id identifier) { f.handshakes = append(f.handshakes, handshake{id: id}) }

// A finder picks the identifiers of keys out of packets. It looks anywhere in a
// payload, so that no tunnel or preamble hides a handshake.
//
// It is not an analyser of the session tracker, for two reasons. A key must be written
// ahead of its hello, so the finder cannot wait for late segments. And it keeps state for
// a session only in the middle of a hello, so that it suits a stream that never ends.
type finder struct {
	parser     *names.Parser
	found      findings
	unfinished container.Generations[direction, *hello]
	// current is the hello that the parser is reading.
	current *hello
}

// A direction is one way of a session, as it goes into one file.
type direction struct {
	file session.Key
	flow dissect.Flow
}

func (p *packet) direction() direction { return direction{*p.file, p.layers.Flow} }

// A hello is the state of reading a client hello.
type hello struct {
	stream    names.Stream
	datagrams names.Datagrams
	follower  names.Follower
	// size counts the bytes of TCP that have been read.
	size int

	// handshake is valid once recognised is set. Its identifier may be a prefix.
	handshake  handshake
	recognised bool
}

func newFinder() *finder {
	const bufferBytes = 4 << 20
	f := &finder{}
	f.parser = names.NewParser(bufferBytes, f.noteHello)
	return f
}

// noteHello receives the parser's findings.
func (f *finder) noteHello(finding *names.Finding) {
	if finding.Hello == nil {
		return
	}
	h := f.current
	h.handshake = handshake{newIdentifier(clientRandom, finding.Hello.Random), finding.Hello.ECH}
	h.recognised = true
	if !h.handshake.id.isPrefix() {
		f.found.handshakes = append(f.found.handshakes, h.handshake)
	}
}

// rotate forgets the hellos that have not advanced since its last call.
func (f *finder) rotate() {
	for _, h := range f.unfinished.Older {
		f.release(h)
	}
	f.unfinished.Rotate()
}

// find reads the next packet. The result is valid until the next call.
func (f *finder) find(p *packet) *findings {
	f.found = findings{handshakes: f.found.handshakes[:0]}
	payload := p.payload()
	if len(payload) == 0 {
		return &f.found
	}
	switch p.layers.Flow.Protocol {
	case dissect.TCP:
		f.found.addSSH(payload)
		f.found.hidden = hasRenegotiation(payload)
		f.continueHello(p, payload)
	case dissect.UDP:
		f.findQUIC(p, payload)
		f.found.addWireGuard(payload)
		f.found.addESP(p, payload)
	case espProtocol:
		f.found.addESP(p, payload)
	case dissect.ICMP, dissect.ICMPv6: // an error quotes the hello of another session
		return &f.found
	}
	for data := range tlswire.HandshakeStarts(payload, len(payload)) {
		if len(data) == 1 || data[1] == tlswire.Major || data[1] == tlswire.DTLSMajor {
			f.readRecord(p, data, len(data) == len(payload))
		}
	}
	return &f.found
}

// readRecord reads the end of a payload, from a place where a handshake record may begin.
func (f *finder) readRecord(p *packet, data []byte, startsPayload bool) {
	switch {
	case tlswire.IsDTLSClientHello(data):
		f.readDatagram(p, data)
	case tlswire.MayBeClientHello(data) && (startsPayload || len(data) >= tlswire.RecordHeader): // a few bytes could be anything
		f.readStream(p, &hello{}, data)
	default:
		f.found.addOtherRecord(data)
	}
}

// continueHello reads a segment as the rest of its direction's unfinished hello, if there is one.
func (f *finder) continueHello(p *packet, payload []byte) {
	h := f.take(p)
	if h == nil {
		return
	}
	sequence, _, hasHeader := p.layers.TCPSequence(p.frame)
	switch _, fresh, ahead := h.follower.Place(sequence, payload); {
	case !hasHeader || len(fresh) == 0:
		f.keep(p, h)
	case ahead > 0:
		f.finishEarly(p, h)
	default:
		f.readStream(p, h, fresh)
	}
}

// readStream reads the end of a payload as the next bytes of a TLS hello.
func (f *finder) readStream(p *packet, h *hello, data []byte) {
	// maxUnrecognised allows for a hello in many small records.
	const maxUnrecognised = 64
	f.current = h
	h.size += len(data)
	f.parser.ReadStream(&h.stream, names.Ports{}, data)
	sequence, _, isTCP := p.layers.TCPSequence(p.frame)
	switch {
	case h.stream.Finished(), !h.recognised && h.size > maxUnrecognised:
		f.release(h)
	case !isTCP || p.snapped:
		f.finishEarly(p, h)
	default:
		h.follower.Next = sequence + p.layers.End - p.layers.Payload
		f.keep(p, h)
	}
}

func (f *finder) findQUIC(p *packet, payload []byte) {
	// A client pads each datagram with an Initial packet to minInitial bytes, so only those can hold one in a tunnel.
	const minInitial, maxTunnelBytes = 1200, 160
	depth := 0
	if len(payload) >= minInitial {
		depth = maxTunnelBytes
	}
	for at := 0; at <= depth; at++ {
		if names.BeginsQUIC(payload[at:]) {
			f.found.hidden = at == 0 && names.IsUnreadableQUIC(payload)
			f.readDatagram(p, payload[at:])
			if at == 0 || len(f.found.handshakes) > 0 {
				return
			}
		}
	}
}

// readDatagram reads the end of a payload as a datagram of DTLS or QUIC.
func (f *finder) readDatagram(p *packet, data []byte) {
	h := f.take(p)
	if h == nil {
		h = &hello{}
	}
	f.current = h
	f.parser.ReadDatagram(&h.datagrams, names.Ports{}, data)
	if p.snapped || !h.datagrams.InMessage() {
		f.finishEarly(p, h)
	} else {
		f.keep(p, h)
	}
}

// finishEarly reports as much of a hello's random as has been read, since no more will come.
func (f *finder) finishEarly(p *packet, h *hello) {
	f.release(h)
	if h.handshake.id.size >= minRandom {
		f.found.handshakes = append(f.found.handshakes, h.handshake)
	} else if h.size >= tlswire.RecordHeader && !p.snapped { // no key can decrypt what was snapped so short
		f.found.hidden = true
	}
}

// take removes and returns the unfinished hello of a packet's direction, or returns nil.
func (f *finder) take(p *packet) *hello {
	if f.unfinished.Len() == 0 {
		return nil
	}
	key := p.direction()
	h, found := f.unfinished.Get(key)
	if found {
		f.unfinished.Delete(key)
	}
	return h
}

// keep makes h the unfinished hello of a packet's direction.
func (f *finder) keep(p *packet, h *hello) {
	if earlier := f.take(p); earlier != nil {
		f.release(earlier)
	}
	f.unfinished.Set(p.direction(), h)
}

func (f *finder) release(h *hello) {
	f.parser.ResetStream(&h.stream)
	f.parser.ResetDatagrams(&h.datagrams)
}
