package repair

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// DefaultWindow is long enough for the copies that a mirror port makes, and too
// short for most retransmissions.
const DefaultWindow = 5 * time.Millisecond

const (
	// minRemembered packets are remembered whatever their times, which may be out of order.
	minRemembered = 1 << 10
	maxRemembered = 1 << 20
)

// Repeats finds the packets that repeat an earlier one. It goes by fingerprints
// of 64 bits, keyed anew in each run because traffic is untrusted.
type Repeats struct {
	window time.Duration
	seed   maphash.Seed
	keys   [4]uint64

	// ring has the packets with the serial numbers from oldest up to next. Heads
	// has the latest of each chain; a link to a packet that is gone ends a chain.
	ring         []sighting
	heads        []uint32
	oldest, next uint64
	// forgotten counts the packets that had to make room too early.
	forgotten uint64
}

type sighting struct {
	fingerprint uint64
	seconds     int64
	nanos       int32
	// earlier is the low bits of a serial number, as the heads are.
	earlier uint32
}

// NewRepeats returns a Repeats for which two packets must be at most window apart.
func NewRepeats(window time.Duration) *Repeats {
	r := &Repeats{window: window, seed: maphash.MakeSeed(), oldest: 1, next: 1}
	for i := range r.keys {
		r.keys[i] = rand.Uint64()
	}
	r.resize(2 * minRemembered)
	return r
}

// Add takes the capture's next packet, and reports whether it is a repeat.
func (r *Repeats) Add(p pcapio.Packet) bool { return r.AddFingerprint(r.Fingerprint(p), p.Time()) }

// Fingerprint is the part of Add that may run on any number of goroutines. Of an
// IP packet it leaves out what a router or a switch changes: the link header and
// trailer, the time to live and the header checksum.
func (r *Repeats) Fingerprint(p pcapio.Packet) uint64 {
	const ipv4Header, ipv6Header = 20, 40
	frame := p.Frame()
	ip := datagramOf(p.Interface.LinkType, frame)
	var first, second uint64
	switch {
	case len(ip) >= ipv4Header && ip[0]>>4 == 4:
		// Bytes 8 to 11 are the time to live, the protocol and the checksum.
		first, second, frame = binary.LittleEndian.Uint64(ip), uint64(ip[9]), ip[12:]
	case len(ip) >= ipv6Header && ip[0]>>4 == 6:
		first, second, frame = binary.LittleEndian.Uint64(ip)<<8, 1<<8, ip[8:]
	default:
		first, second = uint64(p.Interface.LinkType)<<32|uint64(p.WireLength()), 2<<8
	}
	return fold(fold(first^r.keys[0], second^r.keys[1])^r.keys[2], maphash.Bytes(r.seed, frame)^r.keys[3])
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// datagramOf returns a frame's outermost IP packet, or nil.
func datagramOf(linkType uint16, frame []byte) []byte {
	const ethernet, ethernetHeader, ipv4 = 1, 14, 0x0800
	var ip []byte
	if linkType == ethernet && len(frame) >= ethernetHeader && binary.BigEndian.Uint16(frame[12:]) == ipv4 {
		ip = frame[ethernetHeader:]
	} else {
		var layers dissect.Layers
		dissect.Dissect(linkType, frame, dissect.TunnelOuter, &layers)
		if layers.Flow.Version == 0 {
			return nil
		}
		ip = frame[layers.OuterIP:]
	}
	if len(ip) < 6 {
		return nil
	}
	// A sender that leaves segmenting to its card may leave the length 0.
	stated, header := int(binary.BigEndian.Uint16(ip[2:])), 0
	if ip[0]>>4 == 6 {
		stated, header = int(binary.BigEndian.Uint16(ip[4:])), 40
	}
	if stated == 0 {
		return ip
	}
	return ip[:min(len(ip), header+stated)]
}

// AddFingerprint is the part of Add that must see the packets in order.
func (r *Repeats) AddFingerprint(fingerprint uint64, t pcapio.Time) (repeat bool) {
	r.makeRoom(t)
	head := &r.heads[fingerprint&uint64(len(r.heads)-1)]
	// A copy takes the place of the one before it, so a chain has each fingerprint once.
	for link, age := head, uint32(0); ; {
		older := uint32(r.next) - *link
		if older <= age || uint64(older) > r.next-r.oldest {
			break
		}
		seen := r.at(r.next - uint64(older))
		if seen.fingerprint == fingerprint {
			repeat, *link = r.within(seen, t), seen.earlier
			break
		}
		link, age = &seen.earlier, older
	}
	*r.at(r.next), *head = sighting{fingerprint, t.Seconds, t.Nanos, *head}, uint32(r.next)
	r.next++
	return repeat
}

func (r *Repeats) at(serial uint64) *sighting { return &r.ring[serial&uint64(len(r.ring)-1)] }

func (r *Repeats) within(s *sighting, t pcapio.Time) bool {
	return t.Sub(pcapio.Time{Seconds: s.seconds, Nanos: s.nanos}).Abs() <= r.window
}

// makeRoom forgets what is too old, but only once the ring is full.
func (r *Repeats) makeRoom(now pcapio.Time) {
	switch {
	case r.next-r.oldest < uint64(len(r.ring)):
	case !r.within(r.at(r.oldest), now):
		r.oldest++
	case len(r.ring) < maxRemembered:
		r.resize(2 * len(r.ring))
	default:
		r.oldest++
		r.forgotten++
	}
}

func (r *Repeats) resize(size int) {
	old := *r
	r.ring, r.heads, r.next = make([]sighting, size), make([]uint32, 2*size), r.oldest
	for serial := old.oldest; serial < old.next; serial++ {
		s := old.at(serial)
		r.AddFingerprint(s.fingerprint, pcapio.Time{Seconds: s.seconds, Nanos: s.nanos})
	}
}
