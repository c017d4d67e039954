package related

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

const (
	// maxStreams is how many directions of TCP are read at once. One that must make room
	// is taken up again at its next message.
	maxStreams = 4096
	// maxAhead is how many segments may come after a hole before that is given up.
	maxAhead = 4
)

// A streamID is a row of streams.all, or 0 for none.
type streamID uint16

// A stream is one direction of a TCP connection that may announce others.
type stream struct {
	// owner is where its connection has its ID.
	owner    *streamID
	portSum  uint16
	fastPath session.FastPath
	inOrder  framer
	// An announcement cannot wait for a segment that may never come. So ahead reads those
	// after a hole as they arrive, and aheadCount counts them.
	ahead      framer
	aheadCount int
}

// streams passes the bytes of control connections to their protocols.
type streams struct {
	finder *Finder
	all    session.Column[stream]
	ids    container.IDPool
	// byUse has the streams in order of their last segments.
	byUse container.List
	count int
	// byPortSum counts the streams by the sum of their ports.
	byPortSum [1 << 16]uint16
	// initials is true at the initialsOf each keyword.
	initials [1 << 10]bool
	// isInitial is true at the first byte of each.
	isInitial [256]bool

	assembler *session.Assembler
	// view has only the packet that the assembler is given, so that its clock counts no other traffic.
	view session.Batch
	// adding is that packet's stream, and delivered says that the assembler has passed on bytes of it.
	adding    streamID
	delivered bool
}

func (t *streams) init(f *Finder) {
	t.finder = f
	t.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: f.tunnel}, t.deliver)
	t.ids.Take() // 0 is for none
	for i := range f.protocols {
		for _, keyword := range f.protocols[i].keywords {
			t.initials[initialsOf(keyword[0], keyword[1])] = true
			t.isInitial[keyword[0]] = true
		}
	}
}

// initialsOf joins the low bits of two bytes, which are the same in either letter case.
func initialsOf(first, second byte) int { return int(first&0x1f)<<5 | int(second&0x1f) }

// mayBeRead is false for most connections without a stream.
func (t *streams) mayBeRead(flow *dissect.Flow) bool {
	return t.byPortSum[flow.SrcPort+flow.DstPort] > 0
}

// mayOpenLines reports whether text begins with a protocol's keyword, or is the start of one.
func (t *streams) mayOpenLines(text []byte) bool {
	return len(text) > 1 && t.initials[initialsOf(text[0], text[1])] && t.anyMayOpen(text) || len(text) == 1 && t.isInitial[text[0]]
}

func (t *streams) anyMayOpen(text []byte) bool {
	for i := range t.finder.protocols {
		if t.finder.protocols[i].mayOpen(text) {
			return true
		}
	}
	return false
}

// framerFor returns nil unless a segment may begin a message of some protocol.
func (t *streams) framerFor(p *packet) framer {
	segment := p.payload()
	for i := range t.finder.protocols {
		if protocol := &t.finder.protocols[i]; protocol.opensMessages != nil && protocol.opensMessages(p.flow, segment) {
			return &messageFramer{protocol: protocol}
		}
	}
	if t.mayOpenLines(bytes.TrimPrefix(segment, []byte("\r\n\r\n"))) { // which keeps SIP's connections alive
		return new(lineFramer)
	}
	return nil
}

// addSegment takes a packet of TCP that has a payload.
func (t *streams) addSegment(p *packet) {
	owner := &p.connection.streams[0]
	if p.flow.Reversed() {
		owner = &p.connection.streams[1]
	}
	if *owner == 0 {
		if t.open(p, owner, t.framerFor(p), 0); *owner == 0 {
			return
		}
	}
	id, s := *owner, t.all.At(session.Row(*owner))
	t.byUse.MoveToBack(container.ID(id))
	if t.assemble(p, id) {
		s.ahead, s.aheadCount = nil, 0
	} else {
		t.readAhead(p, s)
	}
	if *owner != 0 && t.all.At(session.Row(*owner)).inOrder.isLost(t) {
		t.close(*owner)
	}
}

// open makes a stream that begins at an offset in a packet's payload, unless there is no framer for it.
func (t *streams) open(p *packet, owner *streamID, first framer, offset int) {
	if first == nil {
		return
	}
	if oldest, _ := t.byUse.Front(); t.count == maxStreams {
		t.close(streamID(oldest))
	}
	id := t.ids.Take()
	t.byUse.PushBack(id)
	t.count++
	*owner = streamID(id)
	s := t.all.At(session.Row(id))
	*s = stream{owner: owner, portSum: p.flow.SrcPort + p.flow.DstPort, inOrder: first}
	if header, found := dissect.ReadTCP(p.frame(), p.layers); found {
		s.fastPath.StartAt(0, header.DataSeq()+uint32(offset))
	}
	t.byPortSum[s.portSum]++
}

func (t *streams) close(id streamID) {
	s := t.all.At(session.Row(id))
	*s.owner = 0
	t.byPortSum[s.portSum]--
	*s = stream{}
	t.assembler.Release(session.Ref{Row: session.Row(id)})
	t.byUse.Remove(container.ID(id))
	t.ids.Free(container.ID(id))
	t.count--
}

// assemble reports whether the packet had the next bytes of its stream.
func (t *streams) assemble(p *packet, id streamID) bool {
	t.view.Packets, t.view.Layers, t.view.Selected = p.batch.Packets, p.batch.Layers, append(t.view.Selected[:0], p.index)
	t.adding, t.delivered = id, false
	t.assembler.AddFast(&t.all.At(session.Row(id)).fastPath, &t.view, p.mark(session.Row(id)))
	_ = t.assembler.EndBatch(&t.view) // deliver never fails
	return t.delivered
}

// deliver passes over what the assembler has given up waiting for, since that was read ahead.
func (t *streams) deliver(from session.Stream, data []byte, afterGap bool) error {
	if streamID(from.Row) == t.adding {
		t.delivered = true
		t.all.At(from.Row).inOrder.read(&t.finder.current, data, afterGap)
	}
	return nil
}

// readAhead reads a segment that is early or repeated.
func (t *streams) readAhead(p *packet, s *stream) {
	if s.ahead == nil {
		s.ahead = t.framerFor(p)
	}
	if s.ahead != nil {
		s.ahead.read(p, p.payload(), false)
	}
	if s.aheadCount++; s.aheadCount < maxAhead {
		return
	}
	owner, ahead := s.owner, s.ahead
	t.close(*owner)
	t.open(p, owner, ahead, len(p.payload()))
}
