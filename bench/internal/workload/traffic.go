package workload

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Profile is a shape of traffic. Its packets are the same on every machine.
type Profile struct {
	Name     string
	active   int     // sessions open at once
	shortest float64 // the Pareto scale of a session's length in packets
	small    bool    // no payload reaches 40 bytes
	wireless bool    // 802.11 data frames in place of Ethernet
}

// The profiles. Each stresses another part of a splitter.
var (
	// Mixed has full and empty packets in 2,000 concurrent sessions.
	Mixed = Profile{Name: "mixed", active: 2000, shortest: 8}
	// Small has only small packets, so the cost of a packet counts most.
	Small = Profile{Name: "small", active: 2000, shortest: 80, small: true}
	// Interleaved has more concurrent sessions than most tools keep open.
	Interleaved = Profile{Name: "interleaved", active: 30000, shortest: 60}
	// Many has sessions of a few packets, so the cost of a file counts most.
	Many = Profile{Name: "many", active: 5000, shortest: 1, small: true}
	// Brief stands in for a malware capture: thousands of short exchanges.
	Brief = Profile{Name: "brief", active: 200, shortest: 1, small: true}
	// Wireless spreads its sessions over 64 access points.
	Wireless = Profile{Name: "wireless", active: 200, shortest: 8, wireless: true}
)

// RarePort is a client port that every profile gives to one session in 50,000.
const RarePort = 10777

const (
	firstClientPort = 10000
	clientPorts     = 50000
	largestPayload  = 1448
	longestSession  = 200_000
)

// session holds each end's values, the client's first.
type session struct {
	address  [2]uint32
	port     [2]uint16
	sequence [2]uint32
	left     int // packets still to send
	udp      bool
	text     bool // its payload compresses
}

// Traffic is an endless sequence of packets in ever-new sessions.
type Traffic struct {
	profile   Profile
	random    *rand.Rand
	noise     *rand.ChaCha8
	markup    []byte
	templates templates
	live      []session
	opened    int
	micros    int64
	frame     []byte
}

// NewTraffic starts the profile's sequence from its beginning.
func NewTraffic(profile Profile) (*Traffic, error) {
	headers, err := newTemplates(profile.wireless)
	if err != nil {
		return nil, err
	}
	t := &Traffic{
		profile:   profile,
		random:    rand.New(rand.NewPCG(1, 2)),
		noise:     rand.NewChaCha8([32]byte{7}),
		templates: headers,
		live:      make([]session, profile.active),
		micros:    1_700_000_000_000_000,
		frame:     make([]byte, 2000),
	}
	for len(t.markup) < 1<<20 {
		t.markup = fmt.Appendf(t.markup, `<li class="item-%d"><a href="/page/%d">entry</a></li>`, t.random.IntN(40), t.random.IntN(9000))
	}
	for i := range t.live {
		t.live[i] = t.openSession()
	}
	return t, nil
}

// Sessions is the number of sessions opened so far.
func (t *Traffic) Sessions() int { return t.opened }

// Next returns the next packet. The frame is valid until the next call.
func (t *Traffic) Next() (time.Time, []byte) {
	s := &t.live[t.random.IntN(len(t.live))]
	if s.left == 0 {
		*s = t.openSession()
	}
	s.left--
	sender := t.random.IntN(2)
	size := t.payloadSize()
	t.micros += int64(t.random.Uint64N(400))

	start := t.writeHeaders(s, sender, size)
	payload := t.frame[start : start+size]
	if s.text {
		copy(payload, t.markup[t.random.IntN(len(t.markup)-1500):])
	} else {
		_, _ = t.noise.Read(payload) // it cannot fail
	}
	return time.UnixMicro(t.micros), t.frame[:start+size]
}

func (t *Traffic) openSession() session {
	t.opened++
	r := t.random
	serverPorts := [...]uint16{443, 443, 443, 80, 53, 22}
	// Clients move to a new block of 10/8 whenever the ports wrap, so no session repeats.
	clients := 10<<24 | uint32(t.opened/clientPorts)<<9
	const servers = 198<<24 | 18<<16
	return session{
		address:  [2]uint32{clients | r.Uint32N(500), servers | r.Uint32N(1500)},
		port:     [2]uint16{uint16(firstClientPort + t.opened%clientPorts), serverPorts[r.IntN(len(serverPorts))]},
		sequence: [2]uint32{r.Uint32(), r.Uint32()},
		left:     int(min(t.profile.shortest/math.Pow(1-r.Float64(), 1/1.2), longestSession)),
		udp:      r.IntN(5) == 0,
		text:     r.IntN(10) < 3,
	}
}

func (t *Traffic) payloadSize() int {
	r := t.random
	if size := r.IntN(40); t.profile.small {
		return size
	}
	const full = largestPayload
	sizes := [...]int{0, 0, 0, r.IntN(600), r.IntN(600), full, full, full, full}
	return sizes[r.IntN(len(sizes))]
}

// writeHeaders fills in a template at the start of the frame and returns its length.
func (t *Traffic) writeHeaders(s *session, sender, payload int) int {
	template := t.templates.tcp[sender]
	if s.udp {
		template = t.templates.udp[sender]
	}
	copy(t.frame, template)
	if t.profile.wireless {
		t.frame[accessPointByte[sender]] = byte(s.address[0] % accessPoints)
	}
	receiver := 1 - sender
	big := binary.BigEndian
	ip := t.frame[t.templates.linkLength:len(template)]
	big.PutUint16(ip[2:], uint16(len(ip)+payload))
	big.PutUint16(ip[4:], uint16(s.left))
	big.PutUint32(ip[12:], s.address[sender])
	big.PutUint32(ip[16:], s.address[receiver])
	transport := ip[ipLength:]
	big.PutUint16(transport, s.port[sender])
	big.PutUint16(transport[2:], s.port[receiver])
	if s.udp {
		big.PutUint16(transport[4:], uint16(len(transport)+payload))
	} else {
		big.PutUint32(transport[4:], s.sequence[sender])
		big.PutUint32(transport[8:], s.sequence[receiver])
		s.sequence[sender] += uint32(payload)
	}
	return len(template)
}
