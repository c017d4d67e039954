package index

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// Every number and layout in this file is part of the format, and must not change.

// A Root locates an index in its file. The owner stores it under a checksum.
type Root struct {
	Offset, Length, Checksum uint64
}

// A section is a table, or a page of another kind, that the root page lists.
type section int

const (
	summarySection  section = iota // a page of fields
	sessionSection                 // a row for each session
	spanSection                    // a row for each span
	chunkSection                   // a row for each chunk
	contentSection                 // postings: list → chunk
	outerSection                   // postings: an address or protocol at another depth than the session's → session
	addressSection                 // postings: address → session page
	portSection                    // postings: port → session page
	protocolSection                // postings: protocol → session page
	hashSection                    // postings: leading bits of a Community ID → session page
	// The sections from here on are not in an index of the first release.
	factsSection      // a page of fields
	recordKindSection // postings: the content lists of blocks and fragments again
	nameSection       // postings: hash of a name, parent domain or JA4 → name group
	namePageSection   // a row for each page of sessions' names
	// The sections from here on are not in an index of the second release.
	tunnelSection // postings: a port or flow at another depth than the session's → session
	sections
)

// pageSessions is how many sessions a page of the session table holds. Secondary indexes
// point to these session pages. That takes fewer bits than pointing to sessions, and
// costs no more reading.
const pageSessions = 256

// The keys of the content table.
const (
	blockList    = iota // the chunks that hold blocks other than packets
	fragmentList        // those that hold fragments
	sessionLists        // those of session 0, and so on
)

const (
	// noPortsKey stands in the port table for all that has no ports.
	noPortsKey = 1 << 16
	// outerProtocolKeys plus a protocol is its key in the outer table.
	outerProtocolKeys = 1 << 32
)

// The keys of the tunnel table, whose first 65,536 are ports.
const (
	// These three have the sessions that are tunnels which the default depth does not
	// enter, by what they hold: TCP or UDP, IP fragments, and anything else.
	hiddenSessionsKey = 1<<16 + iota
	hiddenFragmentsKey
	hiddenOthersKey
	// carriedKey has the sessions that lie in a tunnel.
	carriedKey
	// flowKeys plus the first flowKeyBits of a Community ID is the key of a flow.
	flowKeys    = 1 << flowKeyBits
	flowKeyBits = 32
)

// rootPage is the table of contents.
type rootPage struct {
	packets, sessions, chunks uint64
	// hashBits is how many leading bits of a Community ID make its key.
	hashBits int
	present  [sections]bool
	refs     [sections]sorted.Ref
}

func (r *rootPage) set(s section, ref sorted.Ref) { r.present[s], r.refs[s] = true, ref }

func (r *rootPage) encode() []byte {
	page := column.AppendNumbers(nil, r.packets, r.sessions, r.chunks, uint64(r.hashBits))
	for s, ref := range r.refs {
		if r.present[s] {
			page = column.AppendWords(column.AppendNumbers(page, uint64(s), ref.Offset, ref.Length), ref.Checksum)
		}
	}
	return page
}

// decode reports whether the page is well formed. It skips unknown sections.
func (r *rootPage) decode(page []byte) bool {
	in := column.NewFieldReader(page)
	r.packets = in.Number()
	r.sessions = in.Number()
	r.chunks = in.Number()
	r.hashBits = in.Int(64)
	for len(in.Rest()) > 0 {
		s := in.Number()
		ref := sorted.Ref{Offset: in.Number(), Length: in.Number(), Checksum: in.Word()}
		if s < uint64(sections) {
			r.set(section(s), ref)
		}
	}
	return !in.Failed()
}

// isComplete reports whether the sections are there that every index has.
func (r *rootPage) isComplete() bool { return !slices.Contains(r.present[:addressSection], false) }

// The columns of the session table.
const (
	sessionID   = iota
	sessionKind // IP version<<16 | protocol<<8 | dissect.PortKind
	clientHigh
	clientLow
	serverHigh
	serverLow
	clientPort
	serverPort
	firstSeconds
	firstNanos
	lastingSeconds
	lastingNanos
	packetsToServer
	bytesToServer
	packetsToClient
	bytesToClient
	sessionFlags // the TCP flags, hasFragments, and the Progress
	sessionColumns
)

const (
	hasFragments  = 1 << 8
	progressShift = 9
)

func sessionSchema() sorted.Schema {
	return sorted.Schema{Key: 1, PageRows: pageSessions, Columns: []column.Kind{
		sessionID: column.Delta, sessionKind: column.Dictionary,
		clientHigh: column.Dictionary, clientLow: column.Dictionary,
		serverHigh: column.Dictionary, serverLow: column.Dictionary,
		clientPort: column.Dictionary, serverPort: column.Dictionary,
		firstSeconds: column.Delta, firstNanos: column.Nanos, lastingNanos: column.Nanos,
		bytesToServer: column.Dictionary, bytesToClient: column.Dictionary,
		sessionFlags: column.Dictionary,
	}}
}

const nanosPerSecond = 1e9

func (s *Session) row(fragments bool) (row [sessionColumns]uint64) {
	f := &s.Flow
	row[sessionID] = s.ID
	row[sessionKind] = uint64(f.Version)<<16 | uint64(f.Protocol)<<8 | uint64(f.Ports)
	row[clientHigh], row[clientLow] = addressWords(f.Version, &f.Src)
	row[serverHigh], row[serverLow] = addressWords(f.Version, &f.Dst)
	row[clientPort] = uint64(f.SrcPort)
	row[serverPort] = uint64(f.DstPort)
	seconds := s.Last.Seconds - s.First.Seconds
	nanos := s.Last.Nanos - s.First.Nanos
	if nanos < 0 {
		seconds--
		nanos += nanosPerSecond
	}
	row[firstSeconds] = uint64(s.First.Seconds)
	row[firstNanos] = uint64(s.First.Nanos)
	row[lastingSeconds] = uint64(seconds)
	row[lastingNanos] = uint64(nanos)
	row[packetsToServer] = s.ToServer.Packets
	row[bytesToServer] = s.ToServer.Bytes
	row[packetsToClient] = s.ToClient.Packets
	row[bytesToClient] = s.ToClient.Bytes
	row[sessionFlags] = uint64(s.TCPFlags) | uint64(s.Progress)<<progressShift
	if fragments {
		row[sessionFlags] |= hasFragments
	}
	return row
}

func flowAt(c *sorted.Cursor) dissect.Flow {
	kind := c.At(sessionKind)
	version := uint8(kind >> 16)
	return dissect.Flow{
		Version: version, Protocol: uint8(kind >> 8), Ports: dissect.PortKind(uint8(kind)),
		Src: addressOf(version, c.At(clientHigh), c.At(clientLow)), SrcPort: uint16(c.At(clientPort)),
		Dst: addressOf(version, c.At(serverHigh), c.At(serverLow)), DstPort: uint16(c.At(serverPort)),
	}
}

func sessionAt(c *sorted.Cursor) Session {
	seconds := c.At(firstSeconds)
	nanos := c.At(firstNanos)
	return Session{
		ID:       c.At(sessionID),
		Flow:     flowAt(c),
		First:    timeOf(seconds, nanos),
		Last:     timeOf(seconds+c.At(lastingSeconds), nanos+c.At(lastingNanos)),
		ToServer: Traffic{c.At(packetsToServer), c.At(bytesToServer)},
		ToClient: Traffic{c.At(packetsToClient), c.At(bytesToClient)},
		TCPFlags: uint8(c.At(sessionFlags)),
		Progress: names.Progress(c.At(sessionFlags) >> progressShift),
	}
}

func timeOf(seconds, nanos uint64) pcapio.Time {
	return pcapio.Time{Seconds: int64(seconds + nanos/nanosPerSecond), Nanos: int32(nanos % nanosPerSecond)}
}

// addressWords returns an address as a 128-bit number.
func addressWords(version uint8, a *dissect.Addr) (high, low uint64) {
	if version == 4 {
		return 0, uint64(binary.BigEndian.Uint32(a[:]))
	}
	return binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(a[8:])
}

func addressOf(version uint8, high, low uint64) (a dissect.Addr) {
	if version == 4 {
		high, low = low<<32, 0
	}
	binary.BigEndian.PutUint64(a[:], high)
	binary.BigEndian.PutUint64(a[8:], low)
	return a
}

// routingBits is how much of an IPv6 address its key keeps in order.
const routingBits = 48

// addressKey returns an IPv4 address as it is, and of an IPv6 address the
// routing prefix and a hash of the whole. Equal keys only cost time.
func addressKey(version uint8, a *dissect.Addr) uint64 {
	high, low := addressWords(version, a)
	if version == 4 {
		return low
	}
	const hashMask = 1<<(64-routingBits) - 1
	return high&^hashMask | xxhash.Sum64(a[:])&hashMask
}

// hashBitsFor returns a key length at which about one look-up in four finds a page in vain.
func hashBitsFor(sessions int) int { return bits.Len(uint(sessions)) + 2 }

func hashKey(digest []byte, hashBits int) uint64 {
	return binary.BigEndian.Uint64(digest) >> (64 - hashBits)
}

// The columns of the span table.
const (
	spanFirstChunk = iota
	spanChunks
	spanFirstPacket
	spanPackets
	spanEarliest // whole seconds, rounded down
	spanLatest
	spanFlags
)

// The flags of a span, each for some record of it.
const (
	hasLoneFragments = 1 << iota // it is a later fragment, and has no ports
	runsBackwards                // an earlier packet of the capture has a later time
	holdsLatest                  // none has
	hasLateBlocks                // a block other than statistics follows some packet of the capture
)

func spanSchema() sorted.Schema {
	return sorted.Schema{Key: 1, PageRows: 1024, Columns: []column.Kind{
		spanFirstChunk: column.Delta, spanFirstPacket: column.Delta,
		spanEarliest: column.Delta, spanLatest: column.Delta, spanFlags: column.Plain,
	}}
}

// The columns of the chunk table.
const (
	chunkNumber = iota
	chunkOffset
	chunkLength
	chunkPart
	chunkFirstPacket
	chunkStart
	chunkPlainLength
	chunkRecords
	chunkChecksum
	chunkSpanPackets
	chunkBlocks
	chunkColumns
)

func chunkSchema() sorted.Schema {
	return sorted.Schema{Key: 1, PageRows: 256, Optional: chunkColumns - chunkStart, Columns: []column.Kind{
		chunkNumber: column.Delta, chunkOffset: column.Delta, chunkLength: column.Delta,
		chunkPart: column.Delta, chunkFirstPacket: column.Delta,
		chunkStart: column.Delta, chunkSpanPackets: column.Delta, chunkBlocks: column.Plain,
	}}
}

func (c *Chunk) row(number uint64) [chunkColumns]uint64 {
	return [...]uint64{number, c.Offset, c.Length, c.Part, c.FirstPacket, c.Start, c.PlainLength, c.Records, c.Checksum, c.SpanPackets, bit(c.Blocks)}
}

func chunkAt(c *sorted.Cursor) Chunk {
	return Chunk{
		c.At(chunkOffset), c.At(chunkLength), c.At(chunkPart), c.At(chunkFirstPacket),
		c.At(chunkStart), c.At(chunkPlainLength), c.At(chunkRecords), c.At(chunkChecksum), c.At(chunkSpanPackets), c.At(chunkBlocks) != 0,
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
