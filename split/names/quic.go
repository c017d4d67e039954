package names

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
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

type longPacket struct {
	version     quicVersion
	initial     bool
	destination []byte
	header      []byte // up to the packet number
	protected   []byte // from there on
	cut         bool   // the capture lacks the end
}

// parse reads the packet that begins data, and returns what is coalesced with it.
func (l *longPacket) parse(data []byte) (rest []byte, ok bool) {
	const initialType, retryType = 0, 3
	if len(data) < 7 || data[0]&longHeader == 0 {
		return nil, false
	}
	*l = longPacket{version: quicVersion(binary.BigEndian.Uint32(data[1:]))}
	if !l.version.isKnown() && !l.version.forcesNegotiation() {
		return nil, false
	}
	f := fields{rest: data[5:]}
	var source []byte
	if quicDraft <= l.version && l.version <= quicDraft+21 { // both lengths are in one byte, less 3
		sizes := f.uint8()
		l.destination, source = f.take(sizes>>4+3*min(sizes>>4, 1)), f.take(sizes&15+3*min(sizes&15, 1))
	} else {
		l.destination, source = f.take(f.uint8()), f.take(f.uint8())
	}
	kind := data[0] >> 4 & 3
	if l.version.isV2() {
		kind = (kind - 1) & 3
	}
	ok = !f.cut && max(len(l.destination), len(source)) <= maxConnectionID
	if !ok || kind == retryType {
		return nil, ok
	}
	l.initial = kind == initialType
	if l.initial {
		f.take(f.varint())
	}
	size := f.varint()
	l.header = data[:len(data)-len(f.rest)]
	l.protected = f.takeAtMost(size)
	l.cut = f.cut
	return f.rest, size >= minQUICProtected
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

// readInitial reports whether the packet is a client's. Keys come from the
// destination of the connection's first packet, which changes once the server has
// spoken. After a Retry they come from the new one, and the hello starts again.
func (p *Parser) readInitial(d *Datagrams, packet *longPacket) bool {
	h := p.holds.get(d.hold)
	if h == nil || !p.decrypt(packet, h.owner) {
		if h != nil && bytes.Equal(h.owner, packet.destination) || !p.decrypt(packet, packet.destination) {
			return false
		}
		p.holds.release(&d.hold)
		h = p.holds.need(&d.hold)
		h.owner = append(h.owner, packet.destination...)
	}
	eachCryptoFrame(p.frames, packet.version, h.place)
	p.message = h.beginning(p.message)
	if p.readHandshake(QUIC, p.message) || len(h.parts) == 0 {
		p.holds.release(&d.hold)
	}
	return true
}

// decrypt leaves the packet's frames in p.frames, if this connection's keys fit.
func (p *Parser) decrypt(packet *longPacket, connection []byte) bool {
	if len(packet.protected) < minQUICProtected {
		return false
	}
	for _, salt := range packet.version.salts() {
		if salt == "" {
			break
		}
		if keys, err := packet.version.clientKeys(salt, connection); err == nil && p.decryptWith(packet, &keys) {
			return true
		}
	}
	return false
}

func (p *Parser) decryptWith(packet *longPacket, keys *initialKeys) bool {
	const reservedBits = 0x0c
	// The scratch space holds the mask, the nonce with a counter, and the unmasked header.
	p.message = append(append(p.message[:0], make([]byte, 2*aes.BlockSize)...), packet.header...)
	mask, counter := p.message[:aes.BlockSize], p.message[aes.BlockSize:2*aes.BlockSize]
	keys.header.Encrypt(mask, packet.protected[maxPacketNumber:])
	flags := packet.header[0] ^ mask[0]&0x0f
	p.message[2*aes.BlockSize] = flags
	nonce, numberSize := counter[:copy(counter, keys.nonce[:])], int(flags&3)+1
	for i := range numberSize {
		b := packet.protected[i] ^ mask[1+i]
		nonce[len(nonce)-numberSize+i] ^= b
		p.message = append(p.message, b)
	}
	sealed := packet.protected[numberSize:]

	if packet.cut { // without the tag, frames that make sense must do as proof
		counter[aes.BlockSize-1] = 2
		p.frames = append(p.frames[:0], sealed...)
		cipher.NewCTR(keys.payload, counter).XORKeyStream(p.frames, p.frames)
		hasHello := false
		return flags&reservedBits == 0 && eachCryptoFrame(p.frames, packet.version, func(offset int, data []byte) {
			hasHello = hasHello || offset+len(data) <= maxHello && len(data) > 0
		}) && hasHello
	}
	aead, err := cipher.NewGCM(keys.payload)
	if err != nil {
		return false
	}
	frames, err := aead.Open(p.frames[:0], nonce, sealed, p.message[2*aes.BlockSize:])
	if err == nil {
		p.frames = frames
	}
	return err == nil
}

// eachCryptoFrame reports whether all frames are of the kinds that an Initial packet may hold.
func eachCryptoFrame(frames []byte, version quicVersion, use func(offset int, data []byte)) bool {
	const padding, ping, ack, ackWithECN, crypto, googleCrypto, connectionClose = 0, 1, 2, 3, 6, 8, 0x1c
	f := fields{rest: frames}
	skip := func(varints int) {
		for ; varints > 0 && !f.cut; varints-- {
			f.varint()
		}
	}
	for len(f.rest) > 0 {
		switch kind := f.uint8(); {
		case kind == padding:
			f.rest = bytes.TrimLeft(f.rest, "\x00")
		case kind == ping:
		case kind == ack, kind == ackWithECN:
			skip(2)
			skip(2*f.varint() + 1 + 3*(kind-ack))
		case kind == crypto, kind == googleCrypto && (version == quicT050 || version == quicT051):
			use(f.varint(), f.takeAtMost(f.varint()))
		case kind == connectionClose:
			skip(2)
			f.take(f.varint())
		default:
			return false
		}
	}
	return true
}

// IsUnreadableQUIC recognises a packet of a draft whose keys are not known here.
func IsUnreadableQUIC(datagram []byte) bool {
	if len(datagram) < 5 || datagram[0]&longHeader == 0 {
		return false
	}
	version := quicVersion(binary.BigEndian.Uint32(datagram[1:]))
	return version.isKnown() && version.salts()[0] == ""
}
