package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// A Reader is the pcapio.Source of a snapshot. It has one archive open at a time.
// It yields some of the packets, among them all that its query selects, in the
// order of recording and with their numbers among all.
//
// An archive that fails does not stop the others. Next returns their errors,
// joined, in place of io.EOF.
type Reader struct {
	*Snapshot
	query   archive.Query
	salvage bool
	needs   []need
	// next is the archive after the open one.
	next    int
	current *member
	joiner  joiner

	// packets and bytes count all that is before the open archive.
	packets uint64
	bytes   int64
	// skipped counts the packets that were passed over since the last batch.
	skipped uint64
	// vanished counts the archives that were deleted before their turn.
	vanished uint64
	origin   archive.Origin
	// cutOff is the last part that was read, if its recorder died before its end.
	cutOff *entry
	// losses are the archives after which packets are missing that the query may have wanted.
	losses   []*entry
	failures []error
	ended    error
}

// A member is an archive that is being read.
type member struct {
	pcapio.Source
	*entry
	origin func() archive.Origin
	// These are set if it is salvaged, as a part is.
	path   string
	losses func() []archive.Loss
	// passed counts its packets so far, also those that its index ruled out.
	passed uint64
	// began says that its leading blocks have been handed to the joiner.
	began bool
}

// Read begins a reading. The query's selection must still be applied. With salvage
// it reads on after damage inside an archive, and only warns of it.
func (s *Snapshot) Read(q archive.Query, salvage bool) *Reader {
	// Sessions are numbered by reading them all, and so are the packets of a merge.
	if len(q.Selection.IDs) > 0 || q.Merged && len(q.Selection.Packets) > 0 && !q.Selection.IsNothing() {
		q.Selection = filter.Selection{}
	}
	r := &Reader{Snapshot: s, query: q, salvage: salvage, needs: s.plan(&q)}
	// Even a capture without packets has a header.
	if len(r.needs) > 0 && !slices.ContainsFunc(r.needs, func(n need) bool { return n != 0 }) {
		r.needs[len(r.needs)-1] = needsBlocks
	}
	r.losses = s.lossesWithin(&q.Selection)
	r.query.Selection.Packets = nil // each archive counts from its own start
	return r
}

// Origin says how the archives that were read differ from what was captured. It is whole once Next has failed.
func (r *Reader) Origin() archive.Origin { return r.origin }

// Next implements pcapio.Source.
func (r *Reader) Next(ctx context.Context, batch *pcapio.Batch) error {
	batch.OnRelease = nil
	for {
		batch.Release()
		if r.ended == nil {
			r.ended = ctx.Err()
		}
		filled := false
		switch {
		case r.ended != nil:
			return r.ended
		case r.current != nil:
			filled = r.readCurrent(ctx, batch)
		case r.next < len(r.entries):
			r.openNext(ctx)
		default:
			filled = r.finish(ctx, batch)
		}
		if filled {
			return nil
		}
	}
}

// readCurrent reads a batch of the open archive, and reports whether it has anything to hand out.
func (r *Reader) readCurrent(ctx context.Context, batch *pcapio.Batch) (filled bool) {
	if err := r.current.Next(ctx, batch); err != nil {
		r.closeCurrent(ctx, err)
		return false
	}
	r.renumber(batch)
	if len(r.joiner.declared) == 0 || len(batch.Packets)+len(batch.Blocks) == 0 {
		return false
	}
	batch.Skipped, r.skipped = r.skipped, 0
	return true
}

// renumber turns a batch of the open archive into one of the whole capture.
func (r *Reader) renumber(batch *pcapio.Batch) {
	m := r.current
	if r.cutOff != nil && len(batch.Packets) > 0 {
		r.losses = append(r.losses, r.cutOff)
		r.cutOff = nil
	}
	r.joiner.join(batch, !m.began && len(batch.Blocks) > 0)
	if len(r.joiner.declared) > 0 && (r.joiner.continued != nil || len(batch.Blocks) > 0) {
		m.began = true
	}
	m.passed += uint64(len(batch.Packets)) + batch.Skipped
	r.skipped += batch.Skipped
	batch.First += r.packets
	batch.Progress += r.bytes
	for i := range batch.Numbers {
		batch.Numbers[i] += r.packets
	}
}

// openNext opens the next archive if it is needed and can be opened, and otherwise passes over it.
func (r *Reader) openNext(ctx context.Context) {
	e, need := &r.entries[r.next], r.needs[r.next]
	r.next++
	if need == 0 {
		r.skipped += e.packets
	} else {
		var err error
		r.current, err = r.openMember(ctx, e, need)
		switch {
		case err == nil:
			return
		case !errors.Is(err, fs.ErrNotExist):
			r.failures = append(r.failures, err)
		case !e.has(unfinished):
			r.vanished++
		}
	}
	r.packets += e.packets
	r.bytes += e.size
}

func (r *Reader) openMember(ctx context.Context, e *entry, n need) (*member, error) {
	in, err := r.openFile(e)
	if err != nil {
		return nil, err
	}
	if e.has(unfinished) || r.salvage {
		salvager, err := archive.Salvage(ctx, in)
		if err != nil {
			return nil, err
		}
		m := &member{Source: salvager, entry: e, path: in.Name(), losses: salvager.Losses, origin: salvager.Origin}
		if e.has(unfinished) { // a part has no end yet, which is no damage
			m.origin = undamaged{salvager}.Origin
		}
		return m, nil
	}
	q := r.query
	q.Continued = q.Continued || n&needsFragments != 0
	if n == needsBlocks {
		q.Selection, q.Merged, q.Continued = filter.Nothing(), false, false
	}
	capture, err := archive.OpenArchive(ctx, in, q)
	if err != nil {
		return nil, err
	}
	return &member{Source: capture, entry: e, origin: capture.Origin}, nil
}

// openFile opens an archive. A part may have grown or been sealed since the snapshot was
// taken, so it is tried under both names, and limited to the size that it had.
func (s *Snapshot) openFile(e *entry) (*pcapio.Input, error) {
	if !e.has(unfinished) {
		return pcapio.OpenFile(s.path(e.name))
	}
	in, err := pcapio.OpenFile(s.path(e.name) + archive.PartSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		// A part that was not live has been rewritten, so its old size does not apply.
		in, err = pcapio.OpenFile(s.path(e.name))
		if !e.has(live) {
			return in, err
		}
	}
	if err == nil {
		in.Limit(e.size)
	}
	return in, err
}

// closeCurrent closes the open archive, which has ended with this error.
func (r *Reader) closeCurrent(ctx context.Context, end error) {
	m := r.current
	if errors.Is(end, pcapio.ErrPaused) {
		return
	}
	r.current = nil
	if ctx.Err() == nil {
		r.origin |= m.origin()
	}
	if m.losses != nil && (errors.Is(end, io.EOF) || hasNoSegment(end)) {
		r.reportSalvage(ctx, m)
		end = io.EOF
	}
	for _, err := range []error{end, m.Close()} {
		if err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
			r.failures = append(r.failures, err)
		}
	}
	r.packets += max(m.passed, m.packets)
	r.bytes += m.size
}

// reportSalvage tells the user what a salvaged archive has lost.
func (r *Reader) reportSalvage(ctx context.Context, m *member) {
	warnOfLosses(ctx, m.path, m.losses())
	lacksEnd := slices.ContainsFunc(m.losses(), func(l archive.Loss) bool { return l.Unbounded })
	isAbandoned := m.has(unfinished) && !m.has(live)
	if lacksEnd && isAbandoned {
		r.cutOff = m.entry
	}
	switch {
	case lacksEnd && !m.has(unfinished):
		notice.Warn(ctx, m.path+" has lost its end, and any packets that were there")
	case lacksEnd && m.has(live):
		r.next = len(r.entries) // the next part may have begun, but packets between are still to come
	case isAbandoned && !r.recording && m.passed > 0:
		notice.Note(ctx, m.path+" is left from a recorder that did not finish; its whole packets were read, and the next capsplit record seals them")
	}
}

// finish ends the reading. If a header or a count of skipped packets has yet to be
// handed out, it fills a last batch with that instead.
func (r *Reader) finish(ctx context.Context, batch *pcapio.Batch) (filled bool) {
	if len(r.joiner.declared) == 0 && len(r.failures) == 0 {
		_, _ = new(pcapio.Parser).Parse([]byte(emptyCapture), batch, math.MaxInt) // it is valid
		r.joiner.join(batch, true)
	}
	if len(batch.Blocks) > 0 || r.skipped > 0 && len(r.joiner.declared) > 0 {
		batch.First, batch.Progress = r.packets, r.bytes
		batch.Skipped, r.skipped = r.skipped, 0
		return true
	}
	r.warnOfMissing(ctx, r.losses)
	if r.vanished > 0 {
		notice.Note(ctx, fmt.Sprintf("%s lost %s while it was read, as a store does that keeps to a budget", r.dir, units.Counted(r.vanished, "archive")))
	}
	r.ended = errors.Join(r.failures...)
	if r.ended == nil {
		r.ended = io.EOF
	}
	return false
}

// emptyCapture stands for a store that has nothing yet. It is a pcap header for Ethernet.
const emptyCapture = "\xd4\xc3\xb2\xa1\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x04\x00\x01\x00\x00\x00"

// Close implements pcapio.Source.
func (r *Reader) Close() error {
	m := r.current
	r.current, r.next = nil, len(r.entries)
	if m == nil {
		return nil
	}
	return m.Close()
}
