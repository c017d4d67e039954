package names

import (
	"bytes"
	"crypto/aes"
	"encoding/binary"
)

// A packet with a long header. Frozen: it is QUIC's.
//
//	flags | version (4) | destination | source | token, if Initial | length | number (1-4) | frames | tag
const (
	longHeader       = 0x80
	maxConnectionID  = 20
	maxPacketNumber  = 4
	minQUICProtected = maxPacketNumber + aes.BlockSize
)

// A longPacket is a packet with a long header, which QUIC uses during its handshake.
type longPacket struct {
	version     quicVersion
	initial     bool
	destination []byte
	header      []byte // up to the packet number
	protected   []byte // from there on
	cut         bool   // the capture lacks the end
}

// parse reads the packet that begins data, and returns what is coalesced with it.
func (packet *longPacket) parse(data []byte) (rest []byte, ok bool) {
	const initialType, retryType = 0, 3
	if len(data) < 7 || data[0]&longHeader == 0 {
		return nil, false
	}
	*packet = longPacket{version: quicVersionOf(data)}
	if !packet.version.isKnown() && !packet.version.forcesNegotiation() {
		return nil, false
	}
	c := cursor{rest: data[5:]}
	var source []byte
	if quicDraft <= packet.version && packet.version <= quicDraft+21 { // both lengths are in one byte, less 3
		sizes := c.uint8()
		packet.destination = c.take(sizes>>4 + 3*min(sizes>>4, 1))
		source = c.take(sizes&15 + 3*min(sizes&15, 1))
	} else {
		packet.destination = c.take(c.uint8())
		source = c.take(c.uint8())
	}
	kind := data[0] >> 4 & 3
	if packet.version.isV2() {
		kind = (kind - 1) & 3
	}
	ok = !c.cut && max(len(packet.destination), len(source)) <= maxConnectionID
	if !ok || kind == retryType {
		return nil, ok
	}
	packet.initial = kind == initialType
	if packet.initial {
		c.take(c.varint()) // the token
	}
	size := c.varint()
	packet.header = data[:len(data)-len(c.rest)]
	packet.protected = c.takeAtMost(size)
	packet.cut = c.cut
	return c.rest, size >= minQUICProtected
}

// readQUIC reads a datagram's packets, and reports whether it is QUIC at all.
func (p *Parser) readQUIC(d *Datagrams, datagram []byte) (isQUIC bool) {
	var packet longPacket
	for {
		rest, ok := packet.parse(datagram)
		if !ok {
			return isQUIC
		}
		if packet.initial && p.readInitial(d, &packet) || packet.version.isKnown() {
			isQUIC = true
		}
		datagram = rest
	}
}

// readInitial reads an Initial packet, and reports whether it is a client's. The keys
// come from the destination ID of the connection's first packet, although later packets
// carry the ID that the server chose. After a Retry, the keys come from the new ID, and
// the hello starts again.
func (p *Parser) readInitial(d *Datagrams, packet *longPacket) bool {
	b := p.buffers.get(d.buffer)
	if b == nil || !p.decrypt(packet, b.messageID) {
		alreadyTried := b != nil && bytes.Equal(b.messageID, packet.destination)
		if alreadyTried || !p.decrypt(packet, packet.destination) {
			return false
		}
		p.buffers.release(&d.buffer)
		b = p.buffers.need(&d.buffer)
		b.messageID = append(b.messageID, packet.destination...)
	}
	eachCryptoFrame(p.frames, packet.version, b.place)
	p.message = b.contiguousPrefix(p.message)
	if p.readHandshake(QUIC, p.message) || len(b.parts) == 0 {
		p.buffers.release(&d.buffer)
	}
	return true
}

// eachCryptoFrame calls use for each CRYPTO frame. It reports whether all frames
// are of the kinds that an Initial packet may hold.
func eachCryptoFrame(frames []byte, version quicVersion, use func(offset int, data []byte)) bool {
	const padding, ping, ack, ackWithECN, crypto, googleCrypto, connectionClose = 0, 1, 2, 3, 6, 8, 0x1c
	c := cursor{rest: frames}
	skip := func(varints int) {
		for ; varints > 0 && !c.cut; varints-- {
			c.varint()
		}
	}
	for len(c.rest) > 0 {
		switch kind := c.uint8(); {
		case kind == padding:
			c.rest = bytes.TrimLeft(c.rest, "\x00")
		case kind == ping:
		case kind == ack, kind == ackWithECN:
			skip(2)
			skip(2*c.varint() + 1 + 3*(kind-ack))
		case kind == crypto, kind == googleCrypto && (version == quicT050 || version == quicT051):
			use(c.varint(), c.takeAtMost(c.varint()))
		case kind == connectionClose:
			skip(2)
			c.take(c.varint())
		default:
			return false
		}
	}
	return true
}

// BeginsQUIC reports whether data is a long header of a known version of QUIC.
func BeginsQUIC(data []byte) bool {
	return len(data) > 5 && data[0]&longHeader != 0 && quicVersionOf(data).isKnown()
}

// IsUnreadableQUIC reports whether data is a long header of an early draft, whose keys are not known here.
func IsUnreadableQUIC(data []byte) bool {
	return BeginsQUIC(data) && quicVersionOf(data).salts()[0] == ""
}

func quicVersionOf(header []byte) quicVersion {
	return quicVersion(binary.BigEndian.Uint32(header[1:]))
}
