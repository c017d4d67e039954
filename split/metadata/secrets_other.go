package metadata

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// addSSH finds the cookie of a key exchange at the start of a payload, or after the greeting there.
//
//	length (4) | padding | 20 | cookie (16) | length (4) | algorithms
func (f *findings) addSSH(payload []byte) {
	const keyExchange, cookieAt, algorithmsAt = 20, 6, 6 + sshCookieSize
	if bytes.HasPrefix(payload, []byte("SSH-")) {
		_, payload, _ = bytes.Cut(payload, []byte{'\n'})
	}
	if len(payload) < algorithmsAt+4 || payload[cookieAt-1] != keyExchange {
		return
	}
	if binary.BigEndian.Uint32(payload) < 1<<16 && binary.BigEndian.Uint32(payload[algorithmsAt:]) < 1<<16 {
		f.add(newIdentifier(sshCookie, payload[cookieAt:algorithmsAt]))
	}
}

// addWireGuard finds the ephemeral public key of a handshake message.
//
//	initiation   1, 0, 0, 0 | sender (4) | ephemeral (32) | …
//	response     2, 0, 0, 0 | sender (4) | receiver (4) | ephemeral (32) | …
func (f *findings) addWireGuard(payload []byte) {
	const initiationSize, responseSize, keySize = 148, 92, 32
	switch {
	case len(payload) == initiationSize && binary.LittleEndian.Uint32(payload) == 1:
		f.add(newIdentifier(wireGuardEphemeral, payload[8:][:keySize]))
	case len(payload) == responseSize && binary.LittleEndian.Uint32(payload) == 2:
		f.add(newIdentifier(wireGuardEphemeral, payload[12:][:keySize]))
	}
}

const espProtocol = 50

// addESP finds the security association of a packet that begins with an SPI.
func (f *findings) addESP(p *packet, payload []byte) {
	// Behind NAT, ESP shares a UDP port with IKE, which has zeros in place of the SPI.
	const espHeader, natPort = 8, 4500
	flow := &p.layers.Flow
	isESP := flow.Protocol == espProtocol || flow.SrcPort == natPort || flow.DstPort == natPort
	if !isESP || len(payload) < espHeader || p.layers.Fragment&dissect.LaterFragment != 0 {
		return
	}
	if spi := binary.BigEndian.Uint32(payload); spi != 0 {
		f.add(associationIdentifier(flow.SrcAddr(), flow.DstAddr(), spi))
	}
}

func associationIdentifier(source, destination netip.Addr, spi uint32) identifier {
	from, to := source.As16(), destination.As16()
	data := make([]byte, 0, len(from)+len(to)+4)
	data = append(append(data, from[:]...), to[:]...)
	return newIdentifier(espAssociation, binary.BigEndian.AppendUint32(data, spi))
}
