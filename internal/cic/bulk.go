package cic

// A bulk is at least bulkPackets packets with payload from one end, with no longer
// silence than bulkGap between them, and no payload from the other end.
const (
	bulkPackets = 4
	bulkGap     = 1 * second
)

// bulks adds up those of one direction.
type bulks struct {
	count, packets uint32
	bytes          uint64
	duration       int64
	// burst is the latest packets, which are a bulk once there are enough.
	burst burst
}

type burst struct {
	first, last int64
	packets     uint32
	bytes       uint64
}

// add takes a packet that has payload.
func (b *bulks) add(p *packet, opposite *bulks) {
	current := &b.burst
	wasAnswered := opposite.burst.packets > 0 && opposite.burst.last > current.first
	if current.packets == 0 || wasAnswered || p.time-current.last > bulkGap {
		*current = burst{first: p.time}
	}
	current.packets++
	current.bytes += uint64(p.size)
	switch {
	case current.packets == bulkPackets:
		b.count++
		b.packets += bulkPackets
		b.bytes += current.bytes
		b.duration += p.time - current.first
	case current.packets > bulkPackets:
		b.packets++
		b.bytes += uint64(p.size)
		b.duration += p.time - current.last
	}
	current.last = p.time
}
