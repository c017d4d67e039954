package testcap

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// ExampleJA4 is the fingerprint of a Hello that has a name, and no other field set.
const ExampleJA4 = "t13d1516h2_8daaf6152771_e5627efa2ab1"

// A Hello is a client hello with the lists of the example in JA4's specification.
type Hello struct {
	Name   string
	Random [32]byte
	// ALPN is "h2" if nil.
	ALPN []byte
	// Padding is the size of an extension that comes before the name.
	Padding   int
	ECH, DTLS bool
}

func codes(list ...uint16) (encoded []byte) {
	for _, code := range list {
		encoded = binary.BigEndian.AppendUint16(encoded, code)
	}
	return encoded
}

// sized puts a length of so many bytes before the parts.
func sized(width int, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data)))[4-width:], data...)
}

// Message returns the handshake message, without a record around it.
func (h Hello) Message() []byte {
	var extensions []byte
	add := func(kind uint16, data ...[]byte) {
		extensions = slices.Concat(extensions, codes(kind), sized(2, data...))
	}
	if h.ALPN == nil {
		h.ALPN = []byte("h2")
	}
	version, cookie, offered := codes(0x0303), []byte(nil), codes(0x7a7a, 0x0304, 0x0303)
	if h.DTLS {
		version, cookie, offered = codes(0xfefd), []byte{0}, codes(0xfefc, 0xfefd)
	}
	add(0x1a1a)
	add(0x0015, make([]byte, h.Padding))
	add(0x001b, sized(1, codes(2)))
	if h.Name != "" {
		add(0, sized(2, []byte{0}, sized(2, []byte(h.Name))))
	}
	add(0x0033, sized(2))
	add(0x0010, sized(2, sized(1, h.ALPN), sized(1, []byte("http/1.1"))))
	add(0x4469, sized(2))
	add(0x0017)
	add(0x002d, sized(1, []byte{1}))
	add(0x000d, sized(2, codes(0x0403, 0x0804, 0x0401, 0x0503, 0x0805, 0x0501, 0x0806, 0x0601)))
	add(0x0005, []byte{1, 0, 0, 0, 0})
	add(0x0023)
	add(0x0012)
	add(0x002b, sized(1, offered))
	add(0xff01, sized(1))
	add(0x000b, sized(1, []byte{0}))
	add(0x000a, sized(2, codes(0x001d)))
	if h.ECH {
		add(0xfe0d, []byte{1})
	}
	ciphers := codes(0x2a2a, 0x1301, 0x1302, 0x1303, 0xc02b, 0xc02f, 0xc02c, 0xc030, 0xcca9, 0xcca8, 0xc013, 0xc014, 0x009c, 0x009d, 0x002f, 0x0035)
	return append([]byte{1}, sized(3, version, h.Random[:], sized(1), cookie, sized(2, ciphers), sized(1, []byte{0}), sized(2, extensions))...)
}

// Records returns the hello in TLS records that hold at most size bytes each.
func (h Hello) Records(size int) (records []byte) {
	for content := range slices.Chunk(h.Message(), size) {
		records = slices.Concat(records, []byte{22, 3, 1}, sized(2, content))
	}
	return records
}

// Record returns the hello in one TLS record.
func (h Hello) Record() []byte { return h.Records(1 << 14) }

// DTLSRecords returns the hello in DTLS records, as fragments of at most size bytes.
func (h Hello) DTLSRecords(size int) (records [][]byte) {
	h.DTLS = true
	message, offset := h.Message(), 0
	for fragment := range slices.Chunk(message[4:], size) {
		header := []byte{22, 0xfe, 0xfd, 0, 0, 0, 0, 0, 0, 0, byte(len(records))}
		records = append(records, append(header, sized(2, message[:4], codes(0), []byte{0}, codes(uint16(offset)), sized(3, fragment))...))
		offset += len(fragment)
	}
	return records
}

// A QUICInitial is a client's Initial packet.
type QUICInitial struct {
	// Version is 1, 0x6b3343cf for version 2, or draft 27 or 29.
	Version uint32
	// Connection gives the keys. Destination is the same if nil.
	Connection, Destination []byte
	Number                  byte
	Frames                  []byte
}

// CryptoFrame returns a QUIC frame with a part of the handshake.
func CryptoFrame(offset int, data []byte) []byte {
	return slices.Concat([]byte{6}, codes(0x4000|uint16(offset), 0x4000|uint16(len(data))), data)
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Packet returns the protected packet, with its frames padded to 1,200 bytes.
func (q QUICInitial) Packet() []byte {
	salt := map[uint32]string{
		1: "38762cf7f55934b34d179ae6a4c80cadccbb7f0a", 0x6b3343cf: "0dede3def700a6db819381be6e269dcbf9bd2ed9",
		0xff00001b: "c3eef712c72ebb5a11a7d2432bb46365bef9f502", 0xff00001d: "afbfec289993d24c9e9786f19c6111e04390a899",
	}[q.Version]
	flags, prefix := byte(0xc0), "quic "
	if q.Version == 0x6b3343cf {
		flags, prefix = 0xd0, "quicv2 "
	}
	if q.Destination == nil {
		q.Destination = q.Connection
	}
	expand := func(secret []byte, label string, size int) []byte {
		return sure(hkdf.Expand(sha256.New, secret, string(slices.Concat(codes(uint16(size)), sized(1, []byte("tls13 "+label)), sized(1))), size))
	}
	secret := expand(sure(hkdf.Extract(sha256.New, q.Connection, sure(hex.DecodeString(salt)))), "client in", 32)
	aead, nonce := sure(cipher.NewGCM(sure(aes.NewCipher(expand(secret, prefix+"key", 16))))), expand(secret, prefix+"iv", 12)
	nonce[11] ^= q.Number

	frames := slices.Concat(q.Frames, make([]byte, max(0, 1200-len(q.Frames))))
	header := slices.Concat(binary.BigEndian.AppendUint32([]byte{flags}, q.Version), sized(1, q.Destination), sized(1), sized(1),
		codes(0x4000|uint16(1+len(frames)+aead.Overhead())), []byte{q.Number})
	packet := aead.Seal(slices.Clone(header), nonce, frames, header)
	var mask [aes.BlockSize]byte
	sure(aes.NewCipher(expand(secret, prefix+"hp", 16))).Encrypt(mask[:], packet[len(header)+3:])
	packet[0] ^= mask[0] & 0x0f
	packet[len(header)-1] ^= mask[1]
	return packet
}

// DNSQuery returns a message that asks for the address of each name.
func DNSQuery(names ...string) []byte {
	message := codes(0x1234, 0x0100, uint16(len(names)), 0, 0, 0)
	for _, name := range names {
		for label := range strings.SplitSeq(name, ".") {
			message = append(message, sized(1, []byte(label))...)
		}
		message = slices.Concat(message, []byte{0}, codes(1, 1))
	}
	return message
}

// DNSOverTCP puts a message's length before it.
func DNSOverTCP(message []byte) []byte { return sized(2, message) }

// HTTPRequest returns a GET request for a host's front page.
func HTTPRequest(host string) []byte {
	return []byte("GET / HTTP/1.1\r\nHost: " + host + "\r\nAccept: */*\r\n\r\n")
}
