package capsplit

import (
	"context"
	"iter"
	"net/netip"
	"time"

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
		batches := make(packetSink)
		j.Sink = batches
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
			for _, packet := range batch {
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

// A packetSink copies the packets out of each batch, whose memory is reused or unmapped.
type packetSink chan []Packet

func (sink packetSink) Write(batch *session.Batch) error {
	size := 0
	for i := range batch.Entries {
		size += len(batch.Packets[batch.Entries[i].Index].Frame())
	}
	data := make([]byte, 0, size)
	packets := make([]Packet, 0, len(batch.Entries))
	for i := range batch.Entries {
		at := batch.Entries[i].Index
		if i > 0 && at == batch.Entries[i-1].Index { // the packet is in two buckets
			continue
		}
		stored, layers := batch.Packets[at], &batch.Layers[at]
		start := len(data)
		data = append(data, stored.Frame()...)
		p := Packet{
			Time: timeOf(stored.Time()), Data: data[start:len(data):len(data)],
			Length: int(stored.WireLength()), LinkType: int(stored.Interface.LinkType),
		}
		p.Protocol, p.Source, p.Destination = endsOf(&layers.Flow)
		if end := min(int(layers.End), len(p.Data)); layers.Flow.IsSession() && int(layers.Payload) < end {
			p.Payload = p.Data[layers.Payload:end:end]
		}
		packets = append(packets, p)
	}
	sink <- packets
	return nil
}

func (packetSink) Flush() error  { return nil }
func (packetSink) Finish() error { return nil }
