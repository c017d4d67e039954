package dataset

import (
	"errors"
	"math"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

const maxRowBytes = math.MaxInt32

var errRowTooLarge = errors.New("a row of an array must be under 2 GiB")

// ArrayOptions give the shape of a row, which is padded with zeros.
//
// With Bytes, the array is rows × Bytes: packets are joined, and the other two
// limits apply if they are not 0. Without it, the array is rows × Packets ×
// PacketBytes, and each packet has a slot, even one with nothing at this layer.
type ArrayOptions struct {
	Bytes       uint64
	Packets     uint64
	PacketBytes uint64
	Layer       Layer
	// Bare hides the link layer, and all that follows the IP packet.
	Bare bool
}

// Check returns an error if the options describe no row.
func (o ArrayOptions) Check() error {
	switch {
	case o.Bytes == 0 && (o.Packets == 0 || o.PacketBytes == 0):
		return errors.New("an array needs a row size: a number of bytes, or a number of packets and a length for each")
	case o.Bytes > maxRowBytes || o.Bytes == 0 && o.Packets > maxRowBytes/o.PacketBytes:
		return errRowTooLarge
	}
	return nil
}

// A byteLayout says which bytes of a session's packets go where in its row.
type byteLayout struct {
	ArrayOptions
	// Offset leaves out so many bytes of each packet, from the layer on.
	Offset uint64
	// HeaderBytes puts so many bytes of the IP and transport headers ahead of each packet's slot.
	HeaderBytes uint64
	// ZeroAddresses zeroes the addresses in the session's IP header, and keeps the checksums.
	ZeroAddresses bool
	// OtherPayloads gives a payload to other protocols than TCP and UDP too: all after the IP header.
	OtherPayloads bool

	bare bareFrame
}

// Check returns an error if the layout describes no row.
func (l *byteLayout) Check() error {
	if err := l.ArrayOptions.Check(); err != nil {
		return err
	}
	if l.HeaderBytes > maxRowBytes || l.Bytes == 0 && l.Packets > maxRowBytes/(l.HeaderBytes+l.PacketBytes) {
		return errRowTooLarge
	}
	return nil
}

// hasSlots reports whether each packet has a slot of its own. Otherwise they are joined.
func (l *byteLayout) hasSlots() bool { return l.Bytes == 0 }

// shape returns the shape of a row.
func (l *byteLayout) shape() rowShape {
	if l.hasSlots() {
		return rowShape{uint8Type, []int{int(l.Packets), int(l.HeaderBytes + l.PacketBytes)}}
	}
	return rowShape{uint8Type, []int{int(l.Bytes)}}
}

// A rowFill says how much of a row is used. Bytes counts whole slots.
type rowFill struct{ Packets, Bytes uint32 }

// isFull reports whether a row takes no more packets.
func (l *byteLayout) isFull(f rowFill) bool {
	return l.Bytes > 0 && uint64(f.Bytes) == l.Bytes || l.Packets > 0 && uint64(f.Packets) == l.Packets
}

// add puts a packet into a row that is not full, and returns how many of its bytes that took.
func (l *byteLayout) add(out *arrayWriter, row int, f *rowFill, frame []byte, layers *dissect.Layers) (taken int) {
	layer := l.Layer
	switch {
	case layer == Frame && l.Bare:
		frame, layers = l.bare.of(frame, layers)
	case layer == Payload && l.OtherPayloads && !layers.Flow.IsSession():
		layer = Transport
	}
	at := int(f.Bytes)
	room := l.PacketBytes
	if l.HeaderBytes > 0 {
		headers := byteRange{min(layers.IP, layers.Payload), layers.Payload}.first(l.HeaderBytes)
		l.put(out, row, at, frame, headers, layers)
		at += int(l.HeaderBytes)
		taken = headers.length()
	}
	if !l.hasSlots() && (room == 0 || room > l.Bytes-uint64(at)) {
		room = l.Bytes - uint64(at)
	}
	body := layer.in(frame, layers).after(l.Offset).first(room)
	l.put(out, row, at, frame, body, layers)
	if !l.hasSlots() {
		room = uint64(body.length())
	}
	f.Packets++
	f.Bytes = uint32(at) + uint32(room)
	return taken + body.length()
}

// put copies a part of a frame to a row, without the addresses if they are to be zero.
func (l *byteLayout) put(out *arrayWriter, row, at int, frame []byte, s byteRange, layers *dissect.Layers) {
	if l.ZeroAddresses {
		// A row is zero wherever nothing is put.
		addresses := addressesIn(layers)
		if addresses.start < s.end && addresses.end > s.start {
			out.put(row, at, frame[s.start:max(addresses.start, s.start)])
			next := min(addresses.end, s.end)
			at += int(next - s.start)
			s.start = next
		}
	}
	out.put(row, at, frame[s.start:s.end])
}

func addressesIn(layers *dissect.Layers) byteRange {
	switch layers.Flow.Version {
	case 4:
		return byteRange{layers.IP + 12, layers.IP + 20}
	case 6:
		return byteRange{layers.IP + 8, layers.IP + 40}
	}
	return byteRange{}
}
