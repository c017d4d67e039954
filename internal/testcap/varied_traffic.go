package testcap

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

// An event is an Ethernet frame, a TLS key log or the name of a host.
type event struct {
	time  time.Time
	frame []byte
	// port chooses the interface.
	port   int
	keyLog string
	host   netip.Addr
	name   string
}

// A drawing is the random traffic of a Varied, while it is made.
type drawing struct {
	*rand.Rand
	span    time.Duration
	events  []event
	earlier []variedConversation
}

// A variedConversation has the client first in its arrays.
type variedConversation struct {
	ends [2]netip.AddrPort
	name string
	wrap func(frame []byte) []byte
	port int
	now  time.Time
	seq  [2]uint32
}

func (d *drawing) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *drawing, choices ...T) T { return choices[d.IntN(len(choices))] }

// duration is in whole microseconds, which every format can hold.
func (d *drawing) duration(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(most))).Truncate(time.Microsecond)
}

func (d *drawing) bytes(size int) []byte {
	out := make([]byte, size)
	for i := range out {
		out[i] = byte(d.Uint32())
	}
	return out
}

func (d *drawing) payload() []byte {
	size := 1 + d.IntN(pick(d, 20, 400, 1400, 1400))
	if d.oneIn(3) {
		return bytes.Repeat([]byte(pick(d, "\x00", "needle ")), size)[:size]
	}
	return d.bytes(size)
}

func (d *drawing) newConversation() variedConversation {
	ipv6 := d.oneIn(4)
	host := func(network byte) netip.Addr {
		if ipv6 {
			return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: network, 15: byte(1 + d.IntN(20))})
		}
		return netip.AddrFrom4([4]byte{10, 0, network, byte(1 + d.IntN(20))})
	}
	c := variedConversation{ends: [2]netip.AddrPort{
		netip.AddrPortFrom(host(0), uint16(32768+d.IntN(32768))),
		netip.AddrPortFrom(host(1), pick[uint16](d, 22, 53, 80, 443, 443, uint16(7000+d.IntN(500)))),
	}}
	if len(d.earlier) > 0 && d.oneIn(6) {
		c.ends = pick(d, d.earlier...).ends
	}
	c.name = fmt.Sprintf("host%d.%s", d.IntN(10), pick(d, "example.com", "example.org"))
	c.wrap, c.port, c.now = d.wrapper(), d.IntN(12), Start.Add(d.duration(d.span))
	d.earlier = append(d.earlier, c)
	return c
}

func (d *drawing) converse() {
	c := d.newConversation()
	client, server := c.ends[0].Addr().String(), c.ends[1].Addr().String()
	if d.oneIn(4) {
		d.events = append(d.events, event{time: d.near(c.now), host: c.ends[1].Addr(), name: c.name})
	}
	switch {
	case d.oneIn(20):
		d.send(&c, ARP("10.0.0.1", "10.0.0.2"))
	case d.oneIn(19):
		d.sendIP(&c, IP(client, server, pick[uint8](d, 50, 89, 132), d.payload()))
	case d.oneIn(15) && c.ends[0].Addr().Is4():
		d.sendIP(&c, ICMP(client, server, 8, 0, d.payload()))
		d.sendIP(&c, ICMP(server, client, 0, 0, d.payload()))
	case d.oneIn(7):
		d.speak(&c)
	case d.oneIn(25):
		d.playRelated(&c)
	case d.oneIn(6):
		d.sendCutName(&c)
	case c.ends[1].Port() == 53:
		d.sendUDP(&c, 0, dnsMessage(c.name, false))
		d.sendUDP(&c, 1, dnsMessage(c.name, true))
	case d.oneIn(4):
		for range 1 + d.IntN(16) {
			d.sendUDP(&c, d.IntN(2), d.payload())
		}
	default:
		d.connect(&c)
	}
}

// sendCutName sends a name that can be read only from two packets together, so
// that a rotation between them hides it from the indexes of both archives.
func (d *drawing) sendCutName(c *variedConversation) {
	cuts := CutNames(c.ends[0].String(), c.ends[1].String(), c.name)
	cut := cuts[d.IntN(len(cuts))]
	for _, frame := range cut.Before {
		d.send(c, c.wrap(frame))
	}
	c.now = c.now.Add(cut.Pause)
	for _, frame := range cut.After {
		d.send(c, c.wrap(frame))
	}
}

// near returns a time for a block that may come before or after its packets.
func (d *drawing) near(t time.Time) time.Time { return t.Add(d.duration(d.span) - d.span/2) }

func (d *drawing) connect(c *variedConversation) {
	c.seq = [2]uint32{pick(d, d.Uint32(), d.Uint32(), 1<<32-100), d.Uint32()}
	if !d.oneIn(6) {
		d.sendTCP(c, 0, "S", nil)
		d.sendTCP(c, 1, "SA", nil)
	}
	switch c.ends[1].Port() {
	case 80:
		d.sendTCP(c, 0, "PA", []byte("GET / HTTP/1.1\r\nHost: "+c.name+"\r\n\r\n"))
		for part := range slices.Chunk(packedResponse("packed-word "+c.name), pick(d, 30, 1400)) {
			d.sendTCP(c, 1, "PA", part)
		}
	case 443:
		clientRandom := d.bytes(32)
		for part := range slices.Chunk(clientHello(c.name, clientRandom), pick(d, 30, 60, 1400, 1400)) {
			d.sendTCP(c, 0, "PA", part)
		}
		d.events = append(d.events, event{time: d.near(c.now), keyLog: fmt.Sprintf("CLIENT_RANDOM %x %x\n", clientRandom, d.bytes(48))})
	}
	for range d.IntN(30) {
		d.sendTCP(c, d.IntN(2), "A", d.payload())
	}
	if end := pick(d, "FA", "FA", "R", ""); end != "" {
		d.sendTCP(c, 0, end, nil)
		d.sendTCP(c, 1, end, nil)
	}
}

// sendTCP now and then loses a segment, delays it or repeats it.
func (d *drawing) sendTCP(c *variedConversation, from int, flags string, payload []byte) {
	segment := Segment{Seq: c.seq[from], Ack: c.seq[1-from], Flags: flags, Payload: payload}
	frame := TCP(c.ends[from].String(), c.ends[1-from].String(), segment)
	c.seq[from] += uint32(len(payload))
	if flags[0] == 'S' || flags[0] == 'F' {
		c.seq[from]++
	}
	if d.oneIn(12) {
		later := *c
		later.now = c.now.Add(d.duration(200 * time.Millisecond))
		d.sendIP(&later, frame)
	}
	if !d.oneIn(20) {
		d.sendIP(c, frame)
	}
}

func (d *drawing) sendUDP(c *variedConversation, from int, payload []byte) {
	d.sendIP(c, UDP(c.ends[from].String(), c.ends[1-from].String(), payload))
}

// sendIP now and then fragments a packet, inside its tunnel or outside.
func (d *drawing) sendIP(c *variedConversation, frame []byte) {
	if !d.oneIn(12) {
		d.send(c, c.wrap(frame))
		return
	}
	// Few identifiers, so that some are used again.
	id, size := d.Uint32N(8), max(8, len(frame)/(2+d.IntN(3))&^7)
	var fragments [][]byte
	if outer := c.wrap(frame); isIPv4(outer) && d.oneIn(2) {
		fragments = Fragment(outer, id, size)
	} else {
		for _, fragment := range Fragment(frame, id, size) {
			fragments = append(fragments, c.wrap(fragment))
		}
	}
	if d.oneIn(2) {
		d.Shuffle(len(fragments), func(i, j int) { fragments[i], fragments[j] = fragments[j], fragments[i] })
	}
	for _, fragment := range fragments {
		for range pick(d, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2) {
			d.send(c, fragment)
		}
	}
}

func (d *drawing) send(c *variedConversation, frame []byte) {
	d.events = append(d.events, event{time: c.now, frame: frame, port: c.port})
	pause := 30 * time.Millisecond
	if d.oneIn(25) {
		pause = pick(d, 3*time.Second, 3*time.Second, 100*time.Second)
	}
	c.now = c.now.Add(d.duration(pause))
}
