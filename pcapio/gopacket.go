package pcapio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/gopacket"
)

// This file imports only gopacket's root package, because importing its layers
// adds milliseconds to the start of every program.

var (
	_ gopacket.PacketDataSource         = (*Reader)(nil)
	_ gopacket.ZeroCopyPacketDataSource = (*Reader)(nil)
)

// A DataSource is a [gopacket.PacketDataSource] and a [gopacket.ZeroCopyPacketDataSource].
// It is for one goroutine at a time, but Err and Close may be called on any.
type DataSource struct {
	next      func() (DataPacket, error)
	interrupt func()
	release   func() error

	// mu is held during a read, so that Close does not free what the read uses.
	mu             sync.Mutex
	started, ended bool
	// ahead is the result of a read that the caller has not been given yet.
	ahead    DataPacket
	aheadErr error
	hasAhead bool
	// ancillary is the AncillaryData of the latest packet. Packets of one link type share it.
	ancillary     []any
	firstLinkType uint16

	latestLinkType atomic.Uint32
	err            atomic.Pointer[error]
	closing        atomic.Bool
}

// A DataPacket is a packet on its way to a DataSource.
type DataPacket struct {
	// Data must be writable, and valid until the next packet is prefetched for.
	Data           []byte
	Time           time.Time
	WireLength     int
	InterfaceIndex int
	LinkType       uint16
}

// NewDataSource returns a source of the packets that next returns before its first
// error. Close calls interrupt, which must end a next that waits, and then release.
func NewDataSource(next func() (DataPacket, error), interrupt func(), release func() error) *DataSource {
	return &DataSource{next: next, interrupt: interrupt, release: sync.OnceValue(release)}
}

// ReadPacketData returns the next packet, which the caller may keep and change.
// AncillaryData[0] is its link type, as a uint16.
//
// Any error ends the reading. It is returned once, and io.EOF after that, because
// [gopacket.PacketSource.Packets] retries other errors for ever. Packets also drops
// the error, so call Err when its channel has closed.
func (s *DataSource) ReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	data, info, err := s.ZeroCopyReadPacketData()
	return bytes.Clone(data), info, err
}

// ZeroCopyReadPacketData is ReadPacketData without an allocation. The data is
// valid until the next read.
func (s *DataSource) ZeroCopyReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil, gopacket.CaptureInfo{}, io.EOF
	}
	if !s.hasAhead {
		s.readAhead()
	}
	s.hasAhead = false
	if s.aheadErr != nil {
		s.ended = true
		return nil, gopacket.CaptureInfo{}, s.aheadErr
	}
	p := &s.ahead
	if s.ancillary == nil || s.latestLinkType.Load() != uint32(p.LinkType) {
		s.ancillary = []any{p.LinkType}
		s.latestLinkType.Store(uint32(p.LinkType))
	}
	return p.Data, gopacket.CaptureInfo{
		Timestamp: p.Time, CaptureLength: len(p.Data), Length: p.WireLength,
		InterfaceIndex: p.InterfaceIndex, AncillaryData: s.ancillary,
	}, nil
}

func (s *DataSource) readAhead() {
	s.ahead, s.aheadErr = s.next()
	s.hasAhead = true
	if !s.started {
		s.started = true
		s.firstLinkType = s.ahead.LinkType
		s.latestLinkType.Store(uint32(s.firstLinkType))
	}
	if s.aheadErr == nil {
		return
	}
	if s.closing.Load() {
		s.aheadErr = io.EOF
	}
	if err := s.aheadErr; !errors.Is(err, io.EOF) {
		s.err.Store(&err)
	}
}

// Err returns the error that ended the reading, or nil after a clean end or Close.
func (s *DataSource) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Close frees the source. A read that waits, and every later one, returns io.EOF.
func (s *DataSource) Close() error {
	s.closing.Store(true)
	s.interrupt()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	return s.release()
}

// LinkType returns the decoder for [gopacket.NewPacketSource]. It waits for the
// first packet, without consuming it.
func (s *DataSource) LinkType() LinkType {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started && !s.ended {
		s.readAhead()
	}
	return LinkType{Number: s.firstLinkType, source: s}
}

// A LinkType is a [gopacket.Decoder] for the packets of one source. Under a
// [gopacket.PacketSource] it decodes each by its own link type, since a capture may
// have several. The program must import gopacket's package layers, which has the decoders.
type LinkType struct {
	// Number is the link type of the first packet, by tcpdump.org's numbers: 1 is Ethernet.
	Number uint16
	source *DataSource
}

// Decode implements [gopacket.Decoder].
func (l LinkType) Decode(data []byte, builder gopacket.PacketBuilder) error {
	linkType := l.linkTypeOf(builder)
	decoder := gopacket.DecodersByLayerName[firstLayerName(linkType, data)]
	if decoder == nil {
		return fmt.Errorf("gopacket has no decoder for link type %d, or the program does not import its package layers", linkType)
	}
	return decoder.Decode(data, builder)
}

// linkTypeOf returns the link type of the packet being built. A lazy packet is decoded
// late, but has its metadata by then. Any other is decoded before the next is read.
func (l LinkType) linkTypeOf(builder gopacket.PacketBuilder) uint16 {
	if packet, ok := builder.(gopacket.Packet); ok && len(packet.Metadata().AncillaryData) > 0 {
		if linkType, ok := packet.Metadata().AncillaryData[0].(uint16); ok {
			return linkType
		}
	}
	if l.source == nil {
		return l.Number
	}
	return uint16(l.source.latestLinkType.Load())
}

// firstLayerName returns gopacket's name for the layer that a frame begins with, or "".
func firstLayerName(linkType uint16, frame []byte) string {
	switch canonicalLink(linkType) {
	case linkEthernet:
		return "Ethernet"
	case linkRaw, linkIPv4, linkIPv6:
		if len(frame) > 0 && frame[0]>>4 == 6 {
			return "IPv6"
		}
		return "IPv4"
	case linkNull, linkLoop:
		return "Loopback"
	case linkCooked:
		return "Linux SLL"
	case linkPPP:
		return "PPP"
	case linkFDDI:
		return "FDDI"
	case linkPflog:
		return "PFLog"
	case linkWifi:
		return "Dot11"
	case linkRadiotap:
		return "RadioTap"
	case linkPrism:
		return "Prism monitor mode header"
	case linkUSBMapped:
		return "USB"
	}
	return ""
}

// ReadPacketData implements [gopacket.PacketDataSource], as [DataSource.ReadPacketData]
// describes. It reads under the context that opened the Reader. Do not mix it with Next.
func (r *Reader) ReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	return r.data.ReadPacketData()
}

// ZeroCopyReadPacketData implements [gopacket.ZeroCopyPacketDataSource]. It is
// ReadPacketData without an allocation, and the data is valid until the next read.
func (r *Reader) ZeroCopyReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	return r.data.ZeroCopyReadPacketData()
}

// LinkType returns the decoder for [gopacket.NewPacketSource]. It waits for the
// first packet, which ReadPacketData still returns. Do not mix it with Next.
func (r *Reader) LinkType() LinkType { return r.data.LinkType() }

// Err returns the error that ended ReadPacketData, or nil after a clean end or Close.
func (r *Reader) Err() error { return r.data.Err() }

func (r *Reader) newDataSource(ctx context.Context) *DataSource {
	ctx, cancel := context.WithCancel(ctx)
	copier := &batchCopier{reader: r}
	return NewDataSource(func() (DataPacket, error) { return copier.next(ctx) }, cancel, r.close)
}

// A batchCopier hands out the packets of a Reader one by one, from a copy of each
// batch. A gopacket program may write to its packets and does not run under Guard,
// so it must never see mapped memory.
type batchCopier struct {
	reader  *Reader
	batch   Batch
	frames  []byte
	packets []DataPacket
	taken   int
}

func (c *batchCopier) next(ctx context.Context) (DataPacket, error) {
	for c.taken == len(c.packets) {
		if err := c.copyBatch(ctx); err != nil {
			// A capture without packets still has a link type.
			var empty DataPacket
			if declared := c.reader.parser.interfaces; len(declared) > 0 {
				empty.LinkType = declared[0].LinkType
			}
			return empty, err
		}
	}
	c.taken++
	return c.packets[c.taken-1], nil
}

func (c *batchCopier) copyBatch(ctx context.Context) error {
	if err := c.reader.Next(WithPause(ctx, 0), &c.batch); err != nil {
		return err
	}
	defer c.batch.Release()
	c.frames = c.frames[:0]
	c.packets = c.packets[:0]
	c.taken = 0
	err := Guard(func() error {
		for _, p := range c.batch.Packets {
			c.add(p)
		}
		return nil
	})
	// The rest of a mapped page that was cut reads as zeros, without a fault.
	if err != nil || c.batch.Mapping() != nil && c.reader.in.shrunk() {
		return c.reader.annotate(ErrShrunk)
	}
	return nil
}

func (c *batchCopier) add(p Packet) {
	start := len(c.frames)
	c.frames = append(c.frames, p.Frame()...)
	copied := DataPacket{
		Data: c.frames[start:len(c.frames):len(c.frames)], WireLength: int(p.WireLength()),
		InterfaceIndex: int(p.Interface.Index), LinkType: p.Interface.LinkType,
	}
	if p.isClassic() || p.blockType() != simplePacketBlock {
		when := p.Time()
		copied.Time = time.Unix(when.Seconds, int64(when.Nanos)).UTC()
	}
	c.packets = append(c.packets, copied)
}
