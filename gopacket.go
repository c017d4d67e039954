package capsplit

import (
	"context"
	"io"
	"iter"

	"github.com/capsplit/capsplit/pcapio"
)

// PacketDataSource returns the packets of [Input.Packets] as a source for gopacket,
// so that a program that reads a capture can read a query on an archive instead.
// InterfaceIndex is always 0. The source must be closed.
//
// It waits for the first packet, and returns an error that comes before that. Any
// later error is returned by a read, and by the source's Err.
func (in Input) PacketDataSource(ctx context.Context, o Options) (*pcapio.DataSource, error) {
	ctx, cancel := context.WithCancel(ctx)
	pull, stop := iter.Pull2(in.Packets(ctx, o))
	next := func() (pcapio.DataPacket, error) {
		p, err, more := pull()
		if !more {
			err = io.EOF
		}
		return pcapio.DataPacket{Data: p.Data, Time: p.Time, WireLength: p.Length, LinkType: uint16(p.LinkType)}, err
	}
	source := pcapio.NewDataSource(next, cancel, func() error {
		stop()
		return nil
	})
	source.LinkType() // which reads ahead to the first packet
	if err := source.Err(); err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}
