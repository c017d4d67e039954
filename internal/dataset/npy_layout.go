package dataset

import (
	"errors"
	"math"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Layout says which bytes of a session's packets go where in its row.
type Layout struct {
	ArrayOptions
	// Offset leaves out so many bytes of each packet, from the layer on.
	Offset uint64
	// HeaderBytes puts so many bytes of the IP and transport headers ahead of each packet's slot.
	HeaderBytes uint64
	// ZeroAddresses zeroes the addresses in the session's IP header, and keeps the checksums.
	ZeroAddresses bool
}

// Check returns an error if the layout describes no row.
func (l *Layout) Check() error {
	if err := l.ArrayOptions.Check(); err != nil {
		return err
	}
	if l.HeaderBytes > math.MaxInt32 || l.Bytes == 0 && l.Packets > math.MaxInt32/(l.HeaderBytes+l.PacketBytes) {
		return errors.New("a row of an array must be under 2 GiB")
	}
	return nil
}

// HasSlots reports whether each packet has a place of its own, or else they are joined.
func (l *Layout) HasSlots() bool { return l.Bytes == 0 }

// RowShape returns the shape of a row.
func (l *Layout) Row() RowShape {
	if l.HasSlots() {
		return RowShape{Uint8, []int{int(l.Packets), int(l.HeaderBytes + l.PacketBytes)}}
	}
	return RowShape{Uint8, []int{int(l.Bytes)}}
}

// A Fill says how much of a row is used. Bytes counts whole slots.
type Fill struct{ Packets, Bytes uint32 }

// IsFull reports whether a row takes no more packets.
func (l *Layout) IsFull(f Fill) bool {
	return l.Bytes > 0 && uint64(f.Bytes) == l.Bytes || l.Packets > 0 && uint64(f.Packets) == l.Packets
}

// Add puts a packet into a row that is not full, and returns how many of its bytes that took.
func (l *Layout) Add(out *ArrayWriter, row int, f *Fill, frame []byte, layers *dissect.Layers) (taken int) {
	at, room := int(f.Bytes), l.PacketBytes
	if l.HeaderBytes > 0 {
		headers := span{min(layers.IP, layers.Payload), layers.Payload}.first(l.HeaderBytes)
		l.put(out, row, at, frame, headers, layers)
		at, taken = at+int(l.HeaderBytes), headers.length()
	}
	if !l.HasSlots() && (room == 0 || room > l.Bytes-uint64(at)) {
		room = l.Bytes - uint64(at)
	}
	body := l.Layer.in(frame, layers).after(l.Offset).first(room)
	l.put(out, row, at, frame, body, layers)
	if !l.HasSlots() {
		room = uint64(body.length())
	}
	f.Packets, f.Bytes = f.Packets+1, uint32(at)+uint32(room)
	return taken + body.length()
}

func (l *Layout) put(out *ArrayWriter, row, at int, frame []byte, s span, layers *dissect.Layers) {
	if l.ZeroAddresses {
		// A row is zero wherever nothing is put.
		gap := addressesIn(layers)
		if gap.start < s.end && gap.end > s.start {
			out.Put(row, at, frame[s.start:max(gap.start, s.start)])
			next := min(gap.end, s.end)
			at, s.start = at+int(next-s.start), next
		}
	}
	out.Put(row, at, frame[s.start:s.end])
}

func addressesIn(layers *dissect.Layers) span {
	switch layers.Flow.Version {
	case 4:
		return span{layers.IP + 12, layers.IP + 20}
	case 6:
		return span{layers.IP + 8, layers.IP + 40}
	}
	return span{}
}

// A span is a part of a frame.
type span struct{ start, end uint32 }

func (s span) length() int { return int(s.end - s.start) }

func (s span) first(n uint64) span {
	return span{s.start, s.start + uint32(min(n, uint64(s.length())))}
}

func (s span) after(n uint64) span { return span{s.first(n).end, s.end} }
