package testcap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Sample returns the packets of testdata/sample.pcap: two made-up minutes of a
// small network, on addresses that are reserved for private use and documentation.
func Sample() []Packet {
	s := &script{noise: rand.NewChaCha8([32]byte{})}
	s.at(0)
	s.send(ARP("10.0.0.7", "10.0.0.1"))
	for visit, second := range []int{1, 9, 31, 58, 64, 100} {
		client := fmt.Sprintf("10.0.0.%d", 7+visit%2)
		s.at(second)
		s.lookUp(fmt.Sprintf("%s:%d", client, 53000+visit))
		page := strings.Repeat(fmt.Sprintf("<p>Page %d</p>\n", visit), 90*(1+visit*visit%5))
		s.converse(fmt.Sprintf("%s:%d", client, 49152+visit), "192.0.2.80:80",
			fmt.Appendf(nil, "GET /%d HTTP/1.1\r\nHost: example.com\r\n\r\n", visit),
			fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(page), page))
	}
	s.at(20)
	s.converse("10.0.0.7:50443", "198.51.100.4:443", s.random(300), s.random(9000))
	s.at(75)
	s.converse("[2001:db8::7]:50444", "[2001:db8:1::4]:443", s.random(300), s.random(14000))
	s.at(119)
	s.send(ICMP("10.0.0.8", "10.0.0.1", 8, 0, []byte("ping")))
	s.send(ICMP("10.0.0.1", "10.0.0.8", 0, 0, []byte("ping")))
	slices.SortStableFunc(s.packets, func(a, b Packet) int { return a.Time.Compare(b.Time) })
	return s.packets
}

// script writes down packets as its clock advances.
type script struct {
	packets []Packet
	now     time.Time
	noise   *rand.ChaCha8
}

func (s *script) at(second int) { s.now = Start.Add(time.Duration(second) * time.Second) }

func (s *script) send(frame []byte) {
	s.packets = append(s.packets, Packet{Time: s.now, Frame: frame})
	s.now = s.now.Add(12 * time.Millisecond)
}

func (s *script) random(size int) []byte {
	data := make([]byte, size)
	_, _ = s.noise.Read(data) // never fails
	return data
}

func (s *script) lookUp(client string) {
	const question = "\x07example\x03com\x00\x00\x01\x00\x01"
	const answer = "\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\xc0\x00\x02\x50"
	s.send(UDP(client, "10.0.0.1:53", []byte("\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"+question)))
	s.send(UDP("10.0.0.1:53", client, []byte("\x00\x01\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00"+question+answer)))
}

// converse writes a whole TCP connection with one request and its reply.
func (s *script) converse(client, server string, request, reply []byte) {
	ends, next := [2]string{client, server}, [2]uint32{1000, 5000}
	send := func(from int, flags string, payload []byte) {
		segment := Segment{Seq: next[from], Flags: flags, Payload: payload}
		if strings.Contains(flags, "A") {
			segment.Ack = next[1-from]
		}
		s.send(TCP(ends[from], ends[1-from], segment))
		next[from] += uint32(len(payload))
		if strings.ContainsAny(flags, "SF") {
			next[from]++
		}
	}
	send(0, "S", nil)
	send(1, "SA", nil)
	send(0, "A", nil)
	send(0, "PA", request)
	for part := range slices.Chunk(reply, 1400) {
		send(1, "A", part)
		send(0, "A", nil)
	}
	send(0, "FA", nil)
	send(1, "FA", nil)
	send(0, "A", nil)
}
