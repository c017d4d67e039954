package testcap

import (
	"math/rand/v2"
	"net/netip"
	"time"
)

type conversation struct {
	ends [2]netip.AddrPort
	tcp  bool
	seq  [2]uint32
}

// Random returns the same Ethernet packets for the same arguments. They belong
// to at most this many TCP and UDP sessions, in both directions, over IPv4 and
// IPv6; about one in ten is ICMP or ARP instead. Times rise in whole microseconds.
func Random(seed uint64, packets, sessions int) []Packet {
	random := rand.New(rand.NewPCG(seed, 0))
	conversations := make([]conversation, sessions)
	for i := range conversations {
		conversations[i] = randomConversation(random)
	}
	out, now := make([]Packet, packets), Start
	for i := range out {
		out[i] = Packet{Time: now, Frame: conversations[random.IntN(sessions)].nextFrame(random)}
		now = now.Add(time.Duration(1+random.IntN(20_000)) * time.Microsecond)
	}
	return out
}

func randomConversation(random *rand.Rand) conversation {
	ipv6 := random.IntN(4) == 0
	host := func(network byte) netip.Addr {
		number := byte(1 + random.IntN(20))
		if ipv6 {
			return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: network, 15: number})
		}
		return netip.AddrFrom4([4]byte{10, 0, network, number})
	}
	services := []uint16{22, 53, 80, 443, 8080}
	return conversation{
		ends: [2]netip.AddrPort{
			netip.AddrPortFrom(host(0), uint16(32768+random.IntN(32768))),
			netip.AddrPortFrom(host(1), services[random.IntN(len(services))]),
		},
		tcp: random.IntN(3) != 0,
		seq: [2]uint32{random.Uint32(), random.Uint32()},
	}
}

func (c *conversation) nextFrame(random *rand.Rand) []byte {
	from := random.IntN(2)
	src, dst := c.ends[from], c.ends[1-from]
	payload := make([]byte, random.IntN(1+random.IntN(400)))
	for i := range payload {
		payload[i] = byte(random.Uint32())
	}
	switch other := random.IntN(20); {
	case other == 0:
		return ARP("10.0.0.1", "10.0.0.2")
	case other == 1 && src.Addr().Is4():
		return ICMP(src.Addr().String(), dst.Addr().String(), 8, 0, payload)
	case other == 1:
		return ICMP(src.Addr().String(), dst.Addr().String(), 128, 0, payload)
	case !c.tcp:
		return UDP(src.String(), dst.String(), payload)
	}
	segment := Segment{Seq: c.seq[from], Ack: c.seq[1-from], Flags: "A", Payload: payload}
	c.seq[from] += uint32(len(payload))
	return TCP(src.String(), dst.String(), segment)
}
