package names

import "encoding/binary"

// What follows is for a caller that looks for hellos anywhere in a packet, and
// keeps state only while one is unfinished.

// BeginsHello reports whether data, as far as it goes, is a TLS record that begins a client hello.
func BeginsHello(data []byte) bool { return mayBeHello(data) }

// BeginsDTLSHello reports whether data is a record with a fragment of a DTLS client hello.
func BeginsDTLSHello(data []byte) bool { return isDTLSHello(data) }

// BeginsQUIC reports whether data is a long header of a known version of QUIC.
func BeginsQUIC(data []byte) bool {
	return len(data) > 5 && data[0]&longHeader != 0 && quicVersion(binary.BigEndian.Uint32(data[1:])).isKnown()
}

// Unfinished reports whether parts of a message are held for the direction.
func (d *Datagrams) Unfinished() bool { return d.hold != 0 }
