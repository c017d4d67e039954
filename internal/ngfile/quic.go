package ngfile

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/capsplit/capsplit/internal/dissect"
)

const (
	// leastInitial is the size to which a client pads each datagram with an Initial packet.
	leastInitial = 1200
	// maxTunnelBytes is how deep in a UDP payload an Initial packet is looked for.
	maxTunnelBytes = 160

	longHeader = 0x80
)

// A quicVersion says how a version protects its Initial packets, whose keys
// anyone can derive (RFC 9001 and RFC 9369).
type quicVersion struct {
	initialType byte
	label       string
	salt        string // empty for a version whose keys are not known here
}

func quicVersionOf(number uint32) (v quicVersion, isQUIC bool) {
	const draft, mvfst = 0xff0000, 0xfaceb0
	switch {
	case number == 1, number == draft<<8|33, number == draft<<8|34:
		return quicVersion{0, "quic", "\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a"}, true
	case number == 0x6b3343cf:
		return quicVersion{1, "quicv2", "\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9"}, true
	case number >= draft<<8|29 && number <= draft<<8|32:
		return quicVersion{0, "quic", "\xaf\xbf\xec\x28\x99\x93\xd2\x4c\x9e\x97\x86\xf1\x9c\x61\x11\xe0\x43\x90\xa8\x99"}, true
	}
	return v, number>>8 == draft || number>>8 == mvfst
}

// appendQUICClues finds what a client's Initial packets show of its random. If
// one cannot be opened here, the clue is empty, which fits every session.
func appendQUICClues(clues []clue, seen *sighting) []clue {
	payload, fragment := seen.payload(), seen.layers.Fragment == dissect.FirstFragment
	if seen.layers.Flow.Protocol != dissect.UDP || len(payload) < leastInitial && !fragment {
		return clues
	}
	for at := 0; at <= maxTunnelBytes && at+5 < len(payload); at++ {
		if payload[at]&longHeader == 0 {
			continue
		}
		version, isQUIC := quicVersionOf(binary.BigEndian.Uint32(payload[at+1:]))
		if !isQUIC || payload[at]>>4&3 != version.initialType {
			continue
		}
		c, err := version.readDatagram(payload[at:])
		if c.known != 0 || at == 0 && (errors.Is(err, errQUICVersion) || fragment && errors.Is(err, errQUICCut)) {
			return append(clues, c)
		}
	}
	return clues
}

var (
	errQUICCut     = errors.New("the packet is cut short")
	errQUICVersion = errors.New("the version's salt is unknown")
)

// readDatagram reads Initial packets until something else comes. A server's do
// not open, nor do a client's once it has heard from the server.
func (v quicVersion) readDatagram(datagram []byte) (c clue, err error) {
	if v.salt == "" {
		return c, errQUICVersion
	}
	for err == nil && len(datagram) > 0 {
		var frames []byte
		frames, datagram, err = v.open(datagram)
		c.learnFromFrames(frames)
	}
	return c, err
}

// open decrypts the Initial packet that begins a datagram.
//
//	flags | version (4) | destination | source | token | length | number (1-4) | frames | tag
func (v quicVersion) open(datagram []byte) (frames, rest []byte, err error) {
	const maxNumberBytes = 4
	fields := quicFields{rest: datagram}
	fields.take(5)
	destination := fields.take(fields.byte())
	fields.take(fields.byte())
	fields.take(fields.varint())
	protected := fields.take(fields.varint())
	if fields.cut || len(protected) < maxNumberBytes+aes.BlockSize {
		return nil, nil, errQUICCut
	}
	keys, err := v.clientKeys(destination)
	if err != nil {
		return nil, nil, err
	}
	var mask [aes.BlockSize]byte
	keys.header.Encrypt(mask[:], protected[maxNumberBytes:])
	header := bytes.Clone(datagram[:len(datagram)-len(fields.rest)-len(protected)])
	header[0] ^= mask[0] & 0x0f
	numberBytes := int(header[0]&3) + 1
	for i := range numberBytes {
		header = append(header, protected[i]^mask[1+i])
		keys.nonce[len(keys.nonce)-numberBytes+i] ^= protected[i] ^ mask[1+i]
	}
	frames, err = keys.payload.Open(nil, keys.nonce, protected[numberBytes:], header)
	return frames, fields.rest, err
}

type initialKeys struct {
	header  cipher.Block
	payload cipher.AEAD
	nonce   []byte
}

func (v quicVersion) clientKeys(destination []byte) (keys initialKeys, err error) {
	secret, err := hkdf.Extract(sha256.New, destination, []byte(v.salt))
	expand := func(label string, size byte) (derived []byte) {
		if label = "tls13 " + label; err == nil {
			derived, err = hkdf.Expand(sha256.New, secret, string([]byte{0, size, byte(len(label))})+label+"\x00", int(size))
		}
		return derived
	}
	secret = expand("client in", sha256.Size)
	headerKey, payloadKey := expand(v.label+" hp", 16), expand(v.label+" key", 16)
	if keys.nonce = expand(v.label+" iv", 12); err != nil {
		return keys, err
	}
	if keys.header, err = aes.NewCipher(headerKey); err != nil {
		return keys, err
	}
	block, err := aes.NewCipher(payloadKey)
	if err == nil {
		keys.payload, err = cipher.NewGCM(block)
	}
	return keys, err
}

// learnFromFrames picks the random out of CRYPTO frames, which some clients cut
// up and shuffle.
func (c *clue) learnFromFrames(frames []byte) {
	const padding, ping, ack, ackWithECN, crypto = 0, 1, 2, 3, 6
	for fields := (quicFields{rest: frames}); len(fields.rest) > 0; {
		switch kind := fields.varint(); kind {
		case padding, ping:
		case ack, ackWithECN:
			fields.skipVarints(2)
			fields.skipVarints(2*fields.varint() + 1)
			if kind == ackWithECN {
				fields.skipVarints(3)
			}
		case crypto:
			offset := fields.varint()
			if data := fields.take(fields.varint()); offset < helloRandom+uint64(len(c.bytes)) {
				c.learn(int(offset)-helloRandom, data)
			}
		default:
			return
		}
	}
}

// quicFields reads fields in turn. Past the end, they are empty or zero.
type quicFields struct {
	rest []byte
	cut  bool
}

func (f *quicFields) take(size uint64) (field []byte) {
	if size > uint64(len(f.rest)) {
		f.rest, f.cut = nil, true
		return nil
	}
	field, f.rest = f.rest[:size], f.rest[size:]
	return field
}

func (f *quicFields) byte() uint64 {
	if field := f.take(1); field != nil {
		return uint64(field[0])
	}
	return 0
}

func (f *quicFields) varint() uint64 {
	first := f.byte()
	value := first & 0x3f
	for range 1<<(first>>6) - 1 {
		value = value<<8 | f.byte()
	}
	return value
}

func (f *quicFields) skipVarints(count uint64) {
	for ; count > 0 && !f.cut; count-- {
		f.varint()
	}
}
