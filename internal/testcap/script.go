package testcap

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"
)

// A Script builds a capture packet by packet, and keeps count of time and of TCP's
// sequence numbers. Each packet gets a label. The zero Script begins at Start.
type Script struct {
	Packets []Packet
	Labels  []string

	elapsed time.Duration
	next    map[[2]string]uint32
}

// Wait lets time pass.
func (s *Script) Wait(d time.Duration) { s.elapsed += d }

// Add adds frames, each a millisecond after the one before.
func (s *Script) Add(label string, frames ...[]byte) {
	for _, frame := range frames {
		s.Wait(time.Millisecond)
		s.Packets = append(s.Packets, Packet{Time: Start.Add(s.elapsed), Frame: frame})
		s.Labels = append(s.Labels, label)
	}
}

// Datagram adds a packet of UDP.
func (s *Script) Datagram(label, src, dst, payload string) {
	s.Add(label, UDP(src, dst, []byte(payload)))
}

// Connect adds the handshake of a new connection.
func (s *Script) Connect(label, client, server string) {
	first := uint32(len(s.Packets)+1) << 20
	s.setNext(client, server, first)
	s.setNext(server, client, first)
	s.Add(label, TCP(client, server, Segment{Seq: first - 1, Flags: "S"}), TCP(server, client, Segment{Seq: first - 1, Ack: first, Flags: "SA"}))
}

// Send adds a segment for each part of a stream.
func (s *Script) Send(label, src, dst string, parts ...string) {
	for _, part := range parts {
		s.Add(label, s.Next(src, dst, part))
	}
}

// Next returns the next segment of a stream without adding it, so that it can be late or lost.
func (s *Script) Next(src, dst, payload string) []byte {
	seq := s.next[[2]string{src, dst}]
	s.setNext(src, dst, seq+uint32(len(payload)))
	return TCP(src, dst, Segment{Seq: seq, Ack: s.next[[2]string{dst, src}], Flags: "PA", Payload: []byte(payload)})
}

func (s *Script) setNext(src, dst string, seq uint32) {
	if s.next == nil {
		s.next = map[[2]string]uint32{}
	}
	s.next[[2]string{src, dst}] = seq
}

// DNSAnswer returns a response that leads from a name through a CNAME to some addresses.
func DNSAnswer(name string, ttl time.Duration, addrs ...string) []byte {
	const toQuestion, typeA, typeCNAME, typeAAAA = 0xc00c, 1, 5, 28
	message := DNSQuery(name)
	copy(message[2:], codes(0x8180, 1, uint16(1+len(addrs))))
	addRecord := func(owner, recordType uint16, data []byte) {
		lifetime := binary.BigEndian.AppendUint32(nil, uint32(ttl/time.Second))
		message = slices.Concat(message, codes(owner, recordType, 1), lifetime, sized(2, data))
	}
	alias := append([]byte("\x03cdn"), codes(toQuestion)...)
	addRecord(toQuestion, typeCNAME, alias)
	toAlias := 0xc000 | uint16(len(message)-len(alias))
	for _, text := range addrs {
		if addr := netip.MustParseAddr(text); addr.Is4() {
			addRecord(toAlias, typeA, addr.AsSlice())
		} else {
			addRecord(toAlias, typeAAAA, addr.AsSlice())
		}
	}
	return message
}
