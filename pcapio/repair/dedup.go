package repair

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Deduplicated is a capture without the packets that repeat a recent one. Its
// batches report those as Skipped.
type Deduplicated struct {
	pcapio.Source
	repeats       *Repeats
	kept, dropped uint64
}

// Dedup drops each packet that Repeats finds within the window.
func Dedup(source pcapio.Source, window time.Duration, tunnel dissect.Tunnel) *Deduplicated {
	return &Deduplicated{Source: source, repeats: NewRepeats(window, tunnel)}
}

// Dropped returns how many packets have been dropped. It must not be called
// while Next runs.
func (d *Deduplicated) Dropped() uint64 { return d.dropped }

// Next implements pcapio.Source.
func (d *Deduplicated) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := d.Source.Next(ctx, batch); err != nil {
		if count := d.repeats.forgotten; count > 0 && err != pcapio.ErrPaused { //nolint:errorlint // it is never wrapped
			d.repeats.forgotten = 0
			notice.Warn(ctx, fmt.Sprintf("--dedup remembers at most %s, and forgot %s before their time was up, so duplicates may be left; give it a shorter time",
				units.Counted(uint64(maxRemembered), "packet"), units.Counted(count, "packet")))
		}
		return err
	}
	read := len(batch.Packets)
	if err := pcapio.Guard(func() error { d.dropRepeats(batch); return nil }); err != nil {
		batch.Release()
		return err
	}
	dropped := uint64(read - len(batch.Packets))
	batch.First = d.kept
	batch.Numbers = batch.Numbers[:0]
	batch.Skipped += dropped
	d.kept += uint64(len(batch.Packets))
	d.dropped += dropped
	return nil
}

func (d *Deduplicated) dropRepeats(batch *pcapio.Batch) {
	batch.Keep(func(i int) bool { return !d.repeats.Add(batch.Packets[i]) })
}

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
	// tunnel says in which tunnels to look for mirrored packets.
	tunnel dissect.Tunnel
	seed   maphash.Seed
	keys   [4]uint64

	// ring holds the packets with the serial numbers from oldest up to next. It is
	// also a chained hash table: heads has the latest packet of each chain, and a link
	// to a packet that has left the ring ends a chain.
	ring         []seenPacket
	heads        []uint32
	oldest, next uint64
	// forgotten counts the packets that left the full ring while still within the window.
	forgotten uint64
}

type seenPacket struct {
	fingerprint uint64
	seconds     int64
	nanos       int32
	// earlier links to the next packet of the chain. Like a head, it is the low bits of a serial number.
	earlier uint32
}

// NewRepeats returns a Repeats for which two packets must be at most window apart.
func NewRepeats(window time.Duration, tunnel dissect.Tunnel) *Repeats {
	r := &Repeats{window: window, tunnel: tunnel, seed: maphash.MakeSeed(), oldest: 1, next: 1}
	for i := range r.keys {
		r.keys[i] = rand.Uint64()
	}
	r.resize(2 * minRemembered)
	return r
}

// Add takes the capture's next packet, and reports whether it is a repeat.
func (r *Repeats) Add(p pcapio.Packet) bool { return r.addFingerprint(r.fingerprint(p), p.Time()) }

// fingerprint hashes a packet, or the one that a mirror's tunnel carries. For an IP packet
// it leaves out what a router or a switch changes: the link header and trailer, the
// traffic class, the time to live and the header checksum.
func (r *Repeats) fingerprint(p pcapio.Packet) uint64 {
	// These are the bits of the traffic class, in a header's first bytes read as little-endian.
	const ipv4Class, ipv6Class = 0xff00, 0xf00f
	frame, isIP := dissect.Original(p.Interface.LinkType, p.Frame(), r.tunnel)
	var first, second uint64
	switch {
	case !isIP:
		notCaptured := p.WireLength() - uint32(len(p.Frame()))
		first, second = uint64(p.Interface.LinkType)<<32|uint64(notCaptured), 2<<8
	case frame[0]>>4 == 4:
		// Bytes 8 to 11 are the time to live, the protocol and the checksum.
		first = binary.LittleEndian.Uint64(frame) &^ ipv4Class
		second = uint64(frame[9])
		frame = frame[12:]
	default:
		first = binary.LittleEndian.Uint64(frame) &^ ipv6Class << 8
		second = 1 << 8
		frame = frame[8:]
	}
	return fold(fold(first^r.keys[0], second^r.keys[1])^r.keys[2], maphash.Bytes(r.seed, frame)^r.keys[3])
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// addFingerprint remembers a packet, and reports whether it repeats one within the
// window.
func (r *Repeats) addFingerprint(fingerprint uint64, t pcapio.Time) (repeat bool) {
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
			repeat = r.within(seen, t)
			*link = seen.earlier
			break
		}
		link = &seen.earlier
		age = older
	}
	*r.at(r.next) = seenPacket{fingerprint, t.Seconds, t.Nanos, *head}
	*head = uint32(r.next)
	r.next++
	return repeat
}

func (r *Repeats) at(serial uint64) *seenPacket { return &r.ring[serial&uint64(len(r.ring)-1)] }

func (r *Repeats) within(s *seenPacket, t pcapio.Time) bool {
	return t.Sub(pcapio.Time{Seconds: s.seconds, Nanos: s.nanos}).Abs() <= r.window
}

// makeRoom frees a place in a full ring. It drops the oldest packet if that is out of
// the window, and otherwise grows the ring if it may.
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
	r.ring = make([]seenPacket, size)
	r.heads = make([]uint32, 2*size)
	r.next = r.oldest
	for serial := old.oldest; serial < old.next; serial++ {
		s := old.at(serial)
		r.addFingerprint(s.fingerprint, pcapio.Time{Seconds: s.seconds, Nanos: s.nanos})
	}
}
