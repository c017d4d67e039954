package dissect

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
)

// A sum is a total of 16-bit words. The Internet checksum is arithmetic modulo
// 65,535, so a change to some bytes can be made up for without seeing the rest.
type sum uint64

const modulus = 0xffff

// sumOf adds up the 16-bit words of b. It returns 0 only if all bytes are 0.
func sumOf(b []byte) (total sum) {
	for ; len(b) >= 32; b = b[32:] {
		words, carry := bits.Add64(be64(b), be64(b[8:]), 0)
		words, carry = bits.Add64(words, be64(b[16:]), carry)
		words, carry = bits.Add64(words, be64(b[24:]), carry)
		total += sum(words>>32 + words&math.MaxUint32 + carry)
	}
	for ; len(b) >= 4; b = b[4:] {
		total += sum(be32(b))
	}
	for i, last := range b {
		total += sum(last) << (8 &^ (8 * i))
	}
	return total
}

func checksumIsRight(b []byte) bool {
	total := sumOf(b)
	return total != 0 && total%modulus == 0
}

// A sumChange holds the sums of a field before and after it was rewritten.
type sumChange struct{ before, after sum }

func (s sumChange) change() sum { return s.after%modulus + modulus - s.before%modulus }

// aligned converts a sum between two ways to pair bytes into words: from the start of b,
// and from the end of the frame's memory, which all slices of a frame share. If the two
// are an odd distance apart, the bytes of each word change places.
func aligned(b []byte, s sum) sum { return s << (8 * (cap(b) & 1)) }

func (r *rewriter) noteWrite(field []byte, s sumChange) { r.change += aligned(field, s.change()) }

// A checksum is a checksum field that is fixed once all that it covers has been
// rewritten.
type checksum struct {
	// covered begins with the header, and at is the offset of the field in it.
	covered []byte
	at      int
	// since and erasures are the rewriter's change and erasures from before
	// anything in covered was rewritten.
	since    sum
	erasures int
	// fragmented says that more is covered in other frames.
	fragmented bool
	// A pseudo-header adds the addresses, the protocol and the length.
	addresses        sumChange
	protocol, length sum
	// zeroMeansNone is set for UDP.
	zeroMeansNone bool
}

// checksum returns the field at an offset of covered. It must be called before any of
// covered is rewritten.
func (r *rewriter) checksum(covered []byte, at int) checksum {
	return checksum{covered: covered, at: at, since: r.change, erasures: r.erasures, fragmented: r.fragmented}
}

// transportChecksum is checksum for one that also covers a pseudo-header.
func (r *rewriter) transportChecksum(w *walker, h header, at int) checksum {
	c := r.checksum(w.bytes(h), at)
	c.addresses = sumChange{r.src.before + r.dst.before, r.src.after + r.dst.after}
	c.protocol = sum(w.protocol)
	c.length = sum(max(w.datagramEnd-int64(h.start), 0))
	return c
}

// fixChecksum finishes a checksum. Under a mask, it zeroes one that covers a masked kind
// of field. With pseudonyms, it corrects it for all that has changed.
func (r *rewriter) fixChecksum(c *checksum, covers Fields) {
	switch field := part(c.covered, c.at, 2); {
	case r.pseudonyms == nil && (r.erasures != c.erasures || c.addresses.before != c.addresses.after):
		clear(field)
	case r.pseudonyms == nil:
		r.zero(covers|MaskChecksum, field, 0, 2)
	case len(field) < 2:
		r.clear(field) // half a checksum cannot be kept right, and tells of the addresses
	default:
		before := be16(field)
		after := c.corrected(before, aligned(c.covered, (r.change-c.since)%modulus))
		binary.BigEndian.PutUint16(field, after)
		r.noteWrite(field, sumChange{sum(before), sum(after)})
	}
}

// corrected returns the new value of the field, given the change to what it covers in
// the frame.
//
// A sender that offloads checksums to its card leaves the field at zero, or at the sum
// of the pseudo-header. If that were corrected like a real checksum, anyone could work
// out the sum of the real addresses. So it stays an offloaded checksum, of the new
// addresses.
func (c *checksum) corrected(old uint16, change sum) uint16 {
	change = (change + c.addresses.change()) % modulus
	if old == 0 && c.zeroMeansNone {
		return 0
	}
	value := sum(old) % modulus
	next := (value + modulus - change) % modulus
	if !c.fragmented && looksOffloaded(old, c.addresses.before+c.protocol, c.length) && !c.wasRight(change) {
		if value == 0 {
			return old
		}
		next = (value + c.addresses.change()) % modulus
	}
	if next == 0 && c.zeroMeansNone {
		return modulus
	}
	return uint16(next)
}

// looksOffloaded reports whether a field may have been left for the card to fill in.
// Partial is the sum of the pseudo-header without its length, which a card that segments
// packets adds itself.
func looksOffloaded(field uint16, partial, length sum) bool {
	rest := partial + modulus - sum(field)
	return field == 0 || field == modulus || rest%modulus == 0 || (rest+length)%modulus == 0
}

// wasRight reports whether the old field was a correct checksum. It adds up the
// rewritten bytes, which still hold that field.
func (c *checksum) wasRight(change sum) bool {
	return (sumOf(c.covered)+c.addresses.after+c.protocol+c.length)%modulus == change
}

const fcsSize = 4

// withFCS rewrites a link header, and all that follows it. If the frame ends in a
// correct frame check sequence, that is zeroed or recomputed. Being correct is the only
// sign that the last four bytes are one.
func (r *rewriter) withFCS(w *walker, h header) {
	frame := w.bytes(h)
	body := len(frame) - fcsSize
	changes := r.mask != 0 || r.pseudonyms != nil
	hasFCS := changes && body > 0 && le32(frame[body:]) != 0 && crc32.ChecksumIEEE(frame[:body]) == le32(frame[body:])
	r.header(w, h)
	if !hasFCS {
		return
	}
	r.rest(w)
	fcs := frame[body:]
	r.clear(fcs)
	if r.pseudonyms != nil {
		binary.LittleEndian.PutUint32(fcs, crc32.ChecksumIEEE(frame[:body]))
		r.noteWrite(fcs, sumChange{0, sumOf(fcs)})
	}
}
