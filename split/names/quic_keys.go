package names

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// The salts from which anyone can derive the keys of Initial packets.
const (
	saltDraft21 = "\x7f\xbc\xdb\x0e\x7c\x66\xbb\xe9\x19\x3a\x96\xcd\x21\x51\x9e\xbd\x7a\x02\x64\x4a"
	saltDraft23 = "\xc3\xee\xf7\x12\xc7\x2e\xbb\x5a\x11\xa7\xd2\x43\x2b\xb4\x63\x65\xbe\xf9\xf5\x02"
	saltDraft29 = "\xaf\xbf\xec\x28\x99\x93\xd2\x4c\x9e\x97\x86\xf1\x9c\x61\x11\xe0\x43\x90\xa8\x99"
	saltV1      = "\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a"
	saltV2Draft = "\xa7\x07\xc2\x03\xa5\x9b\x47\x18\x4a\x1d\x62\xca\x57\x04\x06\xea\x7a\xe3\xe5\xd3"
	saltV2      = "\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9"
	saltT050    = "\x7f\xf5\x79\xe5\xac\xd0\x72\x91\x55\x80\x30\x4c\x43\xa2\x36\x7c\x60\x48\x83\x10"
	saltT051    = "\x7a\x4e\xde\xf4\xe7\xcc\xee\x5f\xa4\x50\x6c\x19\x12\x4f\xc8\xcc\xda\x6e\x03\x3d"
)

// A quicVersion is the number in a long header.
type quicVersion uint32

const (
	quicV1      quicVersion = 1
	quicV2      quicVersion = 0x6b3343cf
	quicV2Draft quicVersion = 0x709a50c4
	quicDraft   quicVersion = 0xff000000 // plus the draft's number
	quicMvfst   quicVersion = 0xfaceb000 // Meta's, plus a number
	quicT050    quicVersion = 0x54303530 // Google's, with TLS
	quicT051    quicVersion = 0x54303531
)

// salts returns the salts that the version may use, padded with empty strings.
func (v quicVersion) salts() [3]string {
	switch {
	case v == quicV1, v == quicDraft+33, v == quicDraft+34:
		return [3]string{saltV1}
	case v == quicV2:
		return [3]string{saltV2}
	case v == quicV2Draft:
		return [3]string{saltV2Draft}
	case quicDraft+29 <= v && v <= quicDraft+32:
		return [3]string{saltDraft29}
	case quicDraft+23 <= v && v <= quicDraft+28:
		return [3]string{saltDraft23}
	case v == quicDraft+21, v == quicDraft+22, v == quicMvfst+1:
		return [3]string{saltDraft21}
	case v == quicT050:
		return [3]string{saltT050}
	case v == quicT051:
		return [3]string{saltT051}
	case v&^0xff == quicMvfst, v.forcesNegotiation():
		return [3]string{saltDraft23, saltDraft29, saltV1}
	}
	return [3]string{}
}

// forcesNegotiation recognises the reserved numbers, which clients put on a packet of any version.
func (v quicVersion) forcesNegotiation() bool { return v&0x0f0f0f0f == 0x0a0a0a0a }

func (v quicVersion) isV2() bool { return v == quicV2 || v == quicV2Draft }

// isKnown reports whether the number alone shows that a packet is QUIC.
func (v quicVersion) isKnown() bool {
	return v&^0xff == quicDraft || !v.forcesNegotiation() && v.salts()[0] != ""
}

// initialKeys protect a client's Initial packets (RFC 9001 and RFC 9369).
type initialKeys struct {
	header, payload cipher.Block
	nonce           [12]byte
}

func (v quicVersion) clientKeys(salt string, connection []byte) (keys initialKeys, err error) {
	const keySize = 16
	prefix := "tls13 quic"
	if v.isV2() {
		prefix = "tls13 quicv2"
	}
	var secret [sha256.Size]byte
	copy(secret[:], salt)
	secret = expandLabel(shortHMAC(secret, connection), "tls13", " client in", sha256.Size)
	header := expandLabel(secret, prefix, " hp", keySize)
	payload := expandLabel(secret, prefix, " key", keySize)
	nonce := expandLabel(secret, prefix, " iv", byte(len(keys.nonce)))
	copy(keys.nonce[:], nonce[:])
	keys.header, err = aes.NewCipher(header[:keySize])
	if err == nil {
		keys.payload, err = aes.NewCipher(payload[:keySize])
	}
	return keys, err
}

// expandLabel is TLS 1.3's HKDF-Expand-Label, of which the first size bytes count.
func expandLabel(secret [sha256.Size]byte, prefix, label string, size byte) [sha256.Size]byte {
	info := append(make([]byte, 0, 32), 0, size, byte(len(prefix)+len(label)))
	return shortHMAC(secret, append(append(append(info, prefix...), label...), 0, 1))
}

// shortHMAC is HMAC-SHA256 without allocation. Packages hmac and hkdf would allocate
// many times for each connection, and these keys are public, so they need no care.
func shortHMAC(key [sha256.Size]byte, message []byte) [sha256.Size]byte {
	const innerPad, outerPad = 0x36, 0x5c
	var space [2 * sha256.BlockSize]byte
	block := space[:sha256.BlockSize]
	copy(block, key[:])
	for i := range block {
		block[i] ^= innerPad
	}
	inner := sha256.Sum256(append(block, message...))
	for i := range block {
		block[i] ^= innerPad ^ outerPad
	}
	return sha256.Sum256(append(block, inner[:]...))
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
	nonce := counter[:copy(counter, keys.nonce[:])]
	numberSize := int(flags&3) + 1
	for i := range numberSize {
		b := packet.protected[i] ^ mask[1+i]
		nonce[len(nonce)-numberSize+i] ^= b
		p.message = append(p.message, b)
	}
	sealed := packet.protected[numberSize:]

	if packet.cut { // the tag is missing, so well-formed frames are taken as proof of the keys
		counter[aes.BlockSize-1] = 2 // where GCM begins
		p.frames = append(p.frames[:0], sealed...)
		cipher.NewCTR(keys.payload, counter).XORKeyStream(p.frames, p.frames)
		hasHello := false
		wellFormed := eachCryptoFrame(p.frames, packet.version, func(offset int, data []byte) {
			hasHello = hasHello || offset+len(data) <= tlswire.MaxHello && len(data) > 0
		})
		return flags&reservedBits == 0 && wellFormed && hasHello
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
