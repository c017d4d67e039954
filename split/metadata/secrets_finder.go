package metadata

import (
	"bytes"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A Clue is a token that a packet shows.
type Clue struct {
	Token Token
	// ECH is set for a hello that may hide another, with a token of its own.
	ECH bool
}

// Findings are what one packet shows.
type Findings struct {
	Clues []Clue
	// Hidden is set if it belongs to a handshake whose token cannot be read.
	Hidden bool
}

func (f *Findings) add(c Clue) { f.Clues = append(f.Clues, c) }

// A Finder looks for handshakes anywhere in a frame, so that no tunnel or
// preamble hides them. It knows a session only while that is in the middle of a
// hello, so it suits a stream that never ends. It is for one goroutine.
type Finder struct {
	parser *names.Parser
	found  Findings
	// unfinished is for this epoch and the one before.
	unfinished [2]map[direction]*hello
	// reading is the hello that the parser is being given.
	reading *hello
}

// A direction is one way of a session, as it goes into one file.
type direction struct {
	file session.Key
	flow dissect.Flow
}

// A hello is the state of reading one.
type hello struct {
	stream    names.Stream
	datagrams names.Datagrams
	// next is the TCP sequence number that follows the size bytes that were read.
	next uint32
	size int

	clue       Clue
	recognised bool
}

// NewFinder returns a Finder that has seen nothing.
func NewFinder() *Finder {
	const heldBytes = 4 << 20
	f := &Finder{}
	f.parser = names.NewParser(heldBytes, func(found *names.Finding) {
		if found.Hello == nil {
			return
		}
		h := f.reading
		h.clue, h.recognised = Clue{newToken(clientRandom, found.Hello.Random), found.Hello.ECH}, true
		if len(found.Hello.Random) == randomSize {
			f.found.add(h.clue)
		}
	})
	return f
}

// Age forgets the hellos that were unfinished at its last call.
func (f *Finder) Age() {
	for _, h := range f.unfinished[1] {
		f.release(h)
	}
	f.unfinished = [2]map[direction]*hello{nil, f.unfinished[0]}
}

// A Packet is one on its way into a file.
type Packet struct {
	File   *session.Key
	Frame  []byte
	Layers *dissect.Layers
	// Snapped is set if the frame was longer on the wire.
	Snapped bool
}

// Payload returns what follows the last header that was understood.
func (p *Packet) Payload() []byte {
	if p.Layers.Flow.Version == 0 {
		return p.Frame[p.Layers.Payload:]
	}
	return p.Frame[p.Layers.Payload:p.Layers.End]
}

// Find takes the next packet. The result is valid until the next call.
func (f *Finder) Find(p *Packet) *Findings {
	f.found = Findings{Clues: f.found.Clues[:0]}
	payload := p.Payload()
	if len(payload) == 0 {
		return &f.found
	}
	switch p.Layers.Flow.Protocol {
	case dissect.TCP:
		f.readSegment(p, payload)
	case dissect.UDP:
		f.findQUIC(p, payload)
		f.findWireGuard(payload)
		f.findESP(p, payload)
	case espProtocol:
		f.findESP(p, payload)
	case dissect.ICMP, dissect.ICMPv6: // an error quotes the hello of another session
		return &f.found
	}
	for rest := payload; ; rest = rest[1:] {
		at := bytes.IndexByte(rest, handshakeRecord)
		if at < 0 {
			return &f.found
		}
		rest = rest[at:]
		if len(rest) == 1 || rest[1] == tlsMajor || rest[1] == dtlsMajor {
			f.examine(p, rest, len(rest) == len(payload))
		}
	}
}

// examine looks at the end of a payload, where a handshake record might begin.
func (f *Finder) examine(p *Packet, data []byte, isPayload bool) {
	content, size, isRecord := tlsRecordOf(data)
	switch {
	case names.BeginsDTLSHello(data):
		f.readDatagram(p, data)
	case names.BeginsHello(data) && (isPayload || len(data) >= tlsRecordHeader): // a few bytes could be anything
		f.readStream(p, &hello{}, data)
	case renegotiates(data):
		// Inside a payload, only a record that ends with it is more than chance.
		f.found.Hidden = f.found.Hidden || !isRecord || size == len(content) && tlsRecordHeader+size == len(data)
	case isRecord:
		f.readMessages(content)
	}
}

func (f *Finder) readSegment(p *Packet, payload []byte) {
	if cookie, found := sshCookieOf(payload); found {
		f.found.add(Clue{Token: cookie})
	}
	f.found.Hidden = beginsRenegotiation(payload)
	h := f.take(p)
	if h == nil {
		return
	}
	sequence, _, isFirstFragment := p.Layers.TCPSequence(p.Frame)
	switch repeated := int(int32(h.next - sequence)); {
	case !isFirstFragment || repeated >= len(payload):
		f.keep(p, h)
	case repeated < 0:
		f.giveUp(p, h)
	default:
		f.readStream(p, h, payload[repeated:])
	}
}

// readStream takes the end of a payload as the next bytes of a TLS hello.
func (f *Finder) readStream(p *Packet, h *hello, data []byte) {
	// maxUnrecognised allows for a hello in many small records.
	const maxUnrecognised = 64
	f.reading, h.size = h, h.size+len(data)
	f.parser.ReadStream(&h.stream, names.Ports{}, data)
	sequence, _, isTCP := p.Layers.TCPSequence(p.Frame)
	switch {
	case h.stream.Finished(), !h.recognised && h.size > maxUnrecognised:
		f.release(h)
	case !isTCP || p.Snapped:
		f.giveUp(p, h)
	default:
		h.next = sequence + p.Layers.End - p.Layers.Payload
		f.keep(p, h)
	}
}

// giveUp makes do with what has been read of a hello.
func (f *Finder) giveUp(p *Packet, h *hello) {
	f.release(h)
	if h.clue.Token.size >= minRandom {
		f.found.add(h.clue)
	} else if h.size >= tlsRecordHeader && !p.Snapped { // no key can decrypt what was snapped so short
		f.found.Hidden = true
	}
}

func (f *Finder) findQUIC(p *Packet, payload []byte) {
	// A client pads each datagram with an Initial packet to minInitial bytes.
	const minInitial, maxTunnelBytes = 1200, 160
	depth := 0
	if len(payload) >= minInitial {
		depth = maxTunnelBytes
	}
	for at := 0; at <= depth; at++ {
		if names.BeginsQUIC(payload[at:]) {
			f.found.Hidden = at == 0 && names.IsUnreadableQUIC(payload)
			f.readDatagram(p, payload[at:])
			if at == 0 || len(f.found.Clues) > 0 {
				return
			}
		}
	}
}

// readDatagram takes the end of a payload as a datagram of DTLS or QUIC.
func (f *Finder) readDatagram(p *Packet, data []byte) {
	h := f.take(p)
	if h == nil {
		h = &hello{}
	}
	f.reading = h
	f.parser.ReadDatagram(&h.datagrams, names.Ports{}, data)
	if p.Snapped || !h.datagrams.Unfinished() {
		f.giveUp(p, h)
	} else {
		f.keep(p, h)
	}
}

// take removes and returns the unfinished hello of a packet's direction, if there is one.
func (f *Finder) take(p *Packet) *hello {
	for _, epoch := range f.unfinished {
		if len(epoch) == 0 {
			continue
		}
		key := direction{*p.File, p.Layers.Flow}
		if h := epoch[key]; h != nil {
			delete(epoch, key)
			return h
		}
	}
	return nil
}

func (f *Finder) keep(p *Packet, h *hello) {
	if earlier := f.take(p); earlier != nil {
		f.release(earlier)
	}
	if f.unfinished[0] == nil {
		f.unfinished[0] = map[direction]*hello{}
	}
	f.unfinished[0][direction{*p.File, p.Layers.Flow}] = h
}

func (f *Finder) release(h *hello) {
	f.parser.ResetStream(&h.stream)
	f.parser.ResetDatagrams(&h.datagrams)
}
