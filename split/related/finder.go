package related

import (
	"context"
	"net/netip"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// fragmentBytes is the budget for the fragments of datagrams that are not yet whole.
const fragmentBytes = 4 << 20

// A Finder is the step that links the connections of a reading. Its results are for after the run.
type Finder struct {
	tunnel    dissect.Tunnel
	protocols []protocol
	// onlyFTP says that the packets which have nothing to do with FTP are passed over.
	onlyFTP bool

	sessions session.Numberer
	// latest has the present connection of each session.
	latest      session.Column[connectionID]
	connections session.Column[connection]
	count       connectionID
	// undivided counts the connections that there was no room for.
	undivided uint64
	// selected has the span of the selected packets of each connection that isSelected.
	selected session.Column[filter.Span]

	announcements announcements
	links         links
	streams       streams
	joiner        *session.DatagramJoiner
	current       packet
}

// NewFinder returns a Finder of all links, among packets that were dissected to the depth tunnel.
func NewFinder(tunnel dissect.Tunnel) *Finder { return newFinder(tunnel, allProtocols()) }

// NewFTPFinder returns a Finder of FTP's data connections alone. It spends next to no time
// on other traffic, and no memory.
func NewFTPFinder(tunnel dissect.Tunnel) *Finder {
	f := newFinder(tunnel, []protocol{ftp()})
	f.onlyFTP = true
	return f
}

func newFinder(tunnel dissect.Tunnel, protocols []protocol) *Finder {
	f := &Finder{tunnel: tunnel, protocols: protocols, joiner: session.NewDatagramJoiner(tunnel, fragmentBytes)}
	f.current.finder = f
	f.streams.init(f)
	return f
}

// A packet is the one that a Finder is looking at.
type packet struct {
	finder *Finder
	batch  *session.Batch
	index  uint32
	record *pcapio.Packet
	layers *dissect.Layers
	flow   *dissect.Flow
	time   pcapio.Time

	id         connectionID
	connection *connection
	// begins says that it is the first of its connection.
	begins bool
	// silence is the time since the session's last packet.
	silence time.Duration
}

func (p *packet) sender() netip.Addr   { return p.flow.SrcAddr() }
func (p *packet) receiver() netip.Addr { return p.flow.DstAddr() }
func (p *packet) frame() []byte        { return p.record.Frame() }
func (p *packet) payload() []byte      { return p.frame()[p.layers.Payload:p.layers.End] }

// mark returns what reassembly needs to know of the packet, which it keeps under a row of the caller's choice.
func (p *packet) mark(row session.Row) *session.Mark { return &session.Mark{Packet: p.index, Row: row} }

// NeedsEveryPacket is true, since what belongs with a selected packet need not be selected.
func (*Finder) NeedsEveryPacket() bool { return true }

// Apply takes the next batch, and does not change it.
func (f *Finder) Apply(batch *session.Batch) {
	if f.onlyFTP {
		f.addFTP(batch)
		return
	}
	selected := batch.Selected
	for i := range uint32(len(batch.Packets)) {
		isSelected := len(selected) > 0 && selected[0] == i
		if isSelected {
			selected = selected[1:]
		}
		f.add(batch, i, isSelected)
	}
}

func (f *Finder) add(batch *session.Batch, index uint32, isSelected bool) {
	p, layers := &f.current, &batch.Layers[index]
	p.batch, p.index, p.record, p.layers, p.flow = batch, index, &batch.Packets[index], layers, &layers.Flow
	p.time = p.record.Stamp().Time()
	f.findConnection(p)
	f.findParents(p)
	span := filter.Span{First: p.time, Last: p.time}
	p.connection.span.Cover(span)
	if isSelected {
		selected := f.selected.At(session.Row(p.id))
		if !p.connection.isSelected {
			*selected, p.connection.isSelected = span, true
		}
		selected.Cover(span)
	}
	switch {
	case !p.flow.IsSession() || p.connection.kind == ftpData: // a file may look like any protocol
	case p.flow.Protocol == dissect.UDP:
		f.readDatagram(p)
	case layers.End > layers.Payload:
		f.streams.addSegment(p)
	}
}

// addFTP adds only the packets that may have to do with FTP. Most are ruled out without a call.
func (f *Finder) addFTP(batch *session.Batch) {
	longest := uint32(f.protocols[0].longestOpening)
	for i := range batch.Packets {
		layers := &batch.Layers[i]
		if layers.Flow.Protocol != dissect.TCP {
			continue
		}
		isFollowed := f.hasAnnouncedPort(&layers.Flow) || f.streams.mayBeRead(&layers.Flow)
		size := layers.End - layers.Payload
		if isFollowed || 0 < size && size <= longest && f.streams.mayOpenLines(batch.Packets[i].Frame()[layers.Payload:layers.End]) {
			f.add(batch, uint32(i), false)
		}
	}
}

func (f *Finder) hasAnnouncedPort(flow *dissect.Flow) bool {
	return f.announcements.ports[flow.SrcPort] || f.announcements.ports[flow.DstPort]
}

func (f *Finder) findParents(p *packet) {
	if isICMPError(p.flow) {
		if p.layers.Fragment&dissect.LaterFragment == 0 {
			f.linkError(p)
		}
		return
	}
	if p.flow.IsSession() && f.hasAnnouncedPort(p.flow) {
		f.claimByPort(p)
	}
	if p.begins && p.flow.Version != 0 {
		f.claimByLookup(p)
	}
}

func (f *Finder) readDatagram(p *packet) {
	payload := p.payload()
	if p.layers.Fragment != 0 {
		joined, _ := f.joiner.Payload(p.batch, p.mark(p.connection.session))
		if len(joined) <= len(payload) {
			return // more fragments are to come
		}
		payload = joined
	}
	for i := range f.protocols {
		if read := f.protocols[i].readDatagram; read != nil {
			read(p, payload)
		}
	}
}

// Warn tells of any limit that the reading has reached.
func (f *Finder) Warn(ctx context.Context) {
	if dropped := f.announcements.dropped; dropped > 0 {
		notice.Warn(ctx, "related sessions may be missing: "+units.FormatCount(dropped)+
			" announced ports and addresses were given up, because too many were waiting; ask about a shorter capture")
	}
	if f.undivided > 0 {
		notice.Warn(ctx, "related sessions may have too many packets: "+units.FormatCount(f.undivided)+
			" connections were not told from earlier ones on the same ports; ask about a shorter capture")
	}
}
