package metadata

import (
	"encoding/binary"
	"net/netip"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	espProtocol = 50
	// espOverUDP is the port of ESP behind NAT, which it shares with IKE.
	espOverUDP = 4500
)

// findWireGuard takes the ephemeral public key of a handshake message.
//
//	initiation   1, 0, 0, 0 | sender (4) | ephemeral (32) | …
//	response     2, 0, 0, 0 | sender (4) | receiver (4) | ephemeral (32) | …
func (f *Finder) findWireGuard(payload []byte) {
	const initiationSize, responseSize, keySize = 148, 92, 32
	switch {
	case len(payload) == initiationSize && binary.LittleEndian.Uint32(payload) == 1:
		f.found.add(Clue{Token: newToken(wireGuardEphemeral, payload[8:][:keySize])})
	case len(payload) == responseSize && binary.LittleEndian.Uint32(payload) == 2:
		f.found.add(Clue{Token: newToken(wireGuardEphemeral, payload[12:][:keySize])})
	}
}

// findESP takes the security association of a packet that begins with an SPI. IKE has zeros there.
func (f *Finder) findESP(p *Packet, payload []byte) {
	const espHeader = 8
	flow := &p.Layers.Flow
	isESP := flow.Protocol == espProtocol || flow.SrcPort == espOverUDP || flow.DstPort == espOverUDP
	if !isESP || len(payload) < espHeader || p.Layers.Fragment&dissect.LaterFragment != 0 {
		return
	}
	if spi := binary.BigEndian.Uint32(payload); spi != 0 {
		f.found.add(Clue{Token: associationToken(flow.SrcAddr(), flow.DstAddr(), spi)})
	}
}

func associationToken(source, destination netip.Addr, spi uint32) Token {
	t := Token{kind: espAssociation, size: maxTokenSize}
	from, to := source.As16(), destination.As16()
	binary.BigEndian.AppendUint32(append(append(t.bytes[:0], from[:]...), to[:]...), spi)
	return t
}
