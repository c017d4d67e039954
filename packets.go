package capsplit

import (
	"context"
	"iter"
	"net/netip"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Packet is one frame, with what capsplit found in it. It may be kept.
type Packet struct {
	Time time.Time
	// Data is the frame as captured, and Length is how long it was on the wire.
	Data   []byte
	Length int
	// LinkType says how Data begins, by tcpdump.org's numbers: 1 is Ethernet.
	LinkType int
	// Protocol and the two ends are as in the packet's Session.
	Protocol            string
	Source, Destination netip.AddrPort
	// Payload is the part of Data after a TCP or UDP header, without padding.
	Payload []byte
}

// Packets yields the selected packets that [Input.Write] would write, in the
// same order. An error comes last, after the packets that could be read.
func (in Input) Packets(ctx context.Context, o Options) iter.Seq2[Packet, error] {
	return func(yield func(Packet, error) bool) {
		j, err := in.job(opPackets, "", &o)
		if err != nil {
			yield(Packet{}, err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		batches := make(chan copiedBatch)
		j.Sink = &packetSink{batches: batches}
		go func() {
			defer close(batches)
			_, err = newRun(j, &o).write(ctx)
		}()
		// However the caller's loop ends, the inputs are closed before it goes on.
		defer func() {
			cancel()
			for range batches { // until the run has ended
			}
		}()
		for batch := range batches {
			for i := range batch.packets {
				var packet Packet
				batch.fill(&packet, i)
				if !yield(packet, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Packet{}, err)
		}
	}
}

// A copiedBatch has the frames of a batch end to end, and what was found in each. It holds
// no Packets, whose many pointers would keep the garbage collector busy.
type copiedBatch struct {
	frames  []byte
	packets []copiedPacket
}

type copiedPacket struct {
	stamp pcapio.Stamp
	flow  dissect.Flow
	// These are offsets in the batch's frames.
	start, end, payloadStart, payloadEnd uint32
	linkType                             uint16
}

// fill describes the packet at an index in p, which must be zero.
func (b *copiedBatch) fill(p *Packet, index int) {
	c := &b.packets[index]
	p.Time = timeOf(c.stamp.Time())
	p.Data = b.frames[c.start:c.end:c.end]
	p.Length, p.LinkType = int(c.stamp.Wire), int(c.linkType)
	p.Protocol, p.Source, p.Destination = endsOf(&c.flow)
	if c.flow.IsSession() && c.payloadStart < c.payloadEnd {
		p.Payload = b.frames[c.payloadStart:c.payloadEnd:c.payloadEnd]
	}
}

// A packetSink copies the packets out of each batch, whose memory is reused or unmapped.
type packetSink struct {
	// batches has no buffer, so once the caller takes a batch it has finished with the one before.
	batches     chan<- copiedBatch
	sent, spare []copiedPacket
}

func (sink *packetSink) Write(batch *session.Batch) error {
	size := 0
	for i := range batch.Entries {
		size += len(batch.Packets[batch.Entries[i].Index].Frame())
	}
	frames, packets := make([]byte, 0, size), sink.spare[:0]
	for i := range batch.Entries {
		at := batch.Entries[i].Index
		if i > 0 && at == batch.Entries[i-1].Index { // the packet is in two buckets
			continue
		}
		stored, layers := &batch.Packets[at], &batch.Layers[at]
		packets = append(packets, copiedPacket{})
		c := &packets[len(packets)-1]
		c.flow = layers.Flow
		c.stamp, c.linkType = stored.Stamp(), stored.Interface.LinkType
		c.start = uint32(len(frames))
		frames = append(frames, stored.Frame()...)
		c.end = uint32(len(frames))
		c.payloadStart, c.payloadEnd = c.start+layers.Payload, min(c.start+layers.End, c.end)
	}
	sink.batches <- copiedBatch{frames, packets}
	sink.sent, sink.spare = packets, sink.sent
	return nil
}

func (*packetSink) Flush() error  { return nil }
func (*packetSink) Finish() error { return nil }
