package session

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// datagramCost is what each datagram counts towards the budget, besides its fragments.
	datagramCost = 192
	// maxFragments is how many fragments of one datagram are held.
	maxFragments = 256
	// After so many packets or so long, a sender may have used a datagram's identification again.
	reusedAfterPackets = 1 << 16
	reusedAfter        = time.Minute
)

// A Defragmenter puts the fragments of IP datagrams together. It is for one goroutine.
type Defragmenter struct {
	// Budget is how many bytes may be held. Beyond it, the oldest datagrams are forgotten.
	Budget int

	datagrams DatagramTable[partialDatagram]
	// begun counts all datagrams so far, and heldBytes is the cost of the fragments that are held.
	begun     uint64
	heldBytes int
	// data is reused from call to call.
	data []byte
}

// Joined is a datagram whose fragments have all come.
type Joined struct {
	// Head is what was given with its first fragment.
	Head []byte
	// Data ends where a fragment was first cut short, and Length is how long it was when sent.
	Data   []byte
	Length uint32
	// Numbers are those of its fragments' packets.
	Numbers []uint64
}

// A partialDatagram is the fragments of a datagram that have come so far.
type partialDatagram struct {
	// number counts datagrams. packet and time are those of the fragment that came first.
	number, packet uint64
	time           pcapio.Time
	network        fragmentNetwork
	head           []byte
	fragments      []heldFragment // in order of offset
	heldBytes      int
}

type heldFragment struct {
	offset, length uint32
	data           []byte
	// numbers has the packet of each copy, since a datagram that was captured twice is joined twice.
	numbers []uint64
	isLast  bool
}

// A Fragment is a packet that holds a piece of a datagram.
type Fragment struct {
	Packet *pcapio.Packet
	// Number is the packet's in the capture.
	Number uint64
	// Frame is the packet's, or one that was inside it. Piece describes it.
	Frame []byte
	Piece *dissect.Piece
	// Head is kept if this is the first fragment.
	Head []byte
}

// Add takes a fragment, and returns its datagram if that is now complete. The result is
// valid until the next call.
func (j *Defragmenter) Add(key DatagramKey, f *Fragment) (_ Joined, complete bool) {
	j.keepToBudget()
	piece, data := f.Piece, f.Frame[f.Piece.Start:]
	data = data[:min(uint64(len(data)), uint64(piece.Length))]
	datagram, key := j.datagramFor(key, f, data)
	cost := packetCost
	switch at, repeated := datagram.find(piece.Offset); {
	case repeated:
		datagram.fragments[at].numbers = append(datagram.fragments[at].numbers, f.Number)
	case len(datagram.fragments) < maxFragments:
		fragment := heldFragment{offset: piece.Offset, length: piece.Length, data: slices.Clone(data), numbers: []uint64{f.Number}, isLast: !piece.More}
		datagram.fragments = slices.Insert(datagram.fragments, at, fragment)
		cost += len(data)
		if piece.Offset == 0 {
			datagram.head = slices.Clone(f.Head)
			cost += len(f.Head)
		}
	}
	datagram.heldBytes += cost
	j.heldBytes += cost
	count := datagram.countIfComplete()
	if count == 0 {
		return Joined{}, false
	}
	joined := datagram.take(count, j.data[:0])
	j.data = joined.Data
	if len(datagram.fragments) == 0 {
		j.forget(key)
	}
	return joined, true
}

// datagramFor returns the datagram that a fragment belongs to, and its key. A fragment that
// contradicts one that is held is of another network, or its identification is used again.
func (j *Defragmenter) datagramFor(key DatagramKey, f *Fragment, data []byte) (*partialDatagram, DatagramKey) {
	network, now := networkOfFragment(f.Packet, f.Piece), f.Packet.Time()
	datagram, key := j.datagrams.findOn(key, network)
	if datagram != nil && f.Number-datagram.packet < reusedAfterPackets && now.Sub(datagram.time).Abs() <= reusedAfter {
		if at, found := datagram.find(f.Piece.Offset); !found || bytes.Equal(datagram.fragments[at].data, data) {
			return datagram, key
		}
		if datagram.network != network {
			key = key.on(network)
		}
	}
	j.forget(key)
	j.begun++
	return j.datagrams.Begin(key, partialDatagram{number: j.begun - 1, packet: f.Number, time: now, network: network}), key
}

// forget drops what is held of a datagram.
func (j *Defragmenter) forget(key DatagramKey) {
	if datagram := j.datagrams.Find(key); datagram != nil {
		j.heldBytes -= datagram.heldBytes
		j.datagrams.Delete(key)
	}
}

// keepToBudget forgets the oldest datagrams. It charges for every datagram since the
// oldest, complete or not, so that one that never completes does not stay for ever.
func (j *Defragmenter) keepToBudget() {
	j.datagrams.ExpireWhile(func(oldest *partialDatagram) bool {
		if j.heldBytes+int(j.begun-oldest.number)*datagramCost <= j.Budget {
			return false
		}
		j.heldBytes -= oldest.heldBytes
		return true
	})
}

func (d *partialDatagram) find(offset uint32) (at int, found bool) {
	return slices.BinarySearchFunc(d.fragments, offset, func(f heldFragment, offset uint32) int { return cmp.Compare(f.offset, offset) })
}

// countIfComplete returns how many fragments make the datagram, or 0 if one is missing.
func (d *partialDatagram) countIfComplete() int {
	var end uint32
	for i, f := range d.fragments {
		if f.offset > end {
			break
		}
		if f.isLast {
			return i + 1
		}
		end = max(end, f.offset+f.length)
	}
	return 0
}

// take joins the first fragments in buffer, and removes one copy of each. Where they
// overlap, the one with the lower offset wins.
func (d *partialDatagram) take(count int, buffer []byte) Joined {
	var length uint32
	numbers := make([]uint64, count)
	for i := range d.fragments[:count] {
		f := &d.fragments[i]
		if overlap := len(buffer) - int(f.offset); overlap >= 0 {
			buffer = append(buffer, f.data[min(overlap, len(f.data)):]...)
		}
		length = max(length, f.offset+f.length)
		numbers[i], f.numbers = f.numbers[0], f.numbers[1:]
	}
	d.fragments = slices.DeleteFunc(d.fragments, func(f heldFragment) bool { return len(f.numbers) == 0 })
	return Joined{Head: d.head, Data: buffer, Length: length, Numbers: numbers}
}
