package query

import (
	"cmp"
	"context"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// Describe fills in the overview of all packets from the indexes, and reports whether
// they could tell. If so, an error is the one with which a scan would have ended.
func (s *Source) Describe(ctx context.Context, o *report.Overview) (answered bool, _ error) {
	t := s.Table(ctx, filter.Selection{}, 0, nil)
	if t == nil {
		return false, nil
	}
	d := &description{Table: t, overview: *o, census: report.NewCensus()}
	defer d.census.Close()
	if err := d.fill(ctx); err != nil {
		noteUnusable(ctx, err)
		_ = t.Close(ctx) // the scan reports the same
		return false, nil
	}
	*o = d.overview
	return true, t.Close(ctx)
}

// A description is an overview that is being made from a table of all sessions.
type description struct {
	*Table
	overview report.Overview
	// census has the names of the sessions, each under its ID.
	census *report.Census
	// apps has a row for each ID.
	apps session.Column[names.App]
}

func (d *description) fill(ctx context.Context) (err error) {
	var ftp *FTP
	if d.only != nil {
		err = d.addOnly()
	} else if err = d.addJoined(ctx); err == nil {
		ftp, err = d.source.FindFTP(ctx, filter.Selection{}, false)
	}
	if err != nil {
		return err
	}
	var trafficByID []index.Traffic
	err = d.overview.Count(func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for row, err := range d.Rows {
			exchange := report.Exchange{Traffic: row.Total(), TCPFlags: row.TCPFlags, ServerSent: row.ToClient.Packets > 0}
			c = report.Conversation{Flow: row.Flow, Exchange: exchange, App: ftp.App(row.Flow, *d.apps.At(session.Row(row.ID)))}
			trafficByID = append(trafficByID[:row.ID], c.Traffic)
			if !yield(&c, err) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	d.overview.Indexed = true
	return d.overview.CountNames(d.census, func(id uint64) index.Traffic { return trafficByID[id] })
}

// summaryOf fails with errNeedsPackets for an index that is too old to have all that an overview shows.
func summaryOf(ix *archive.Index) (*index.Summary, error) {
	summary, err := ix.Summary()
	if err != nil {
		return nil, err
	}
	if _, known := summary.Tunnelled(); !known {
		return nil, errNeedsPackets
	}
	return summary, nil
}

func (d *description) addOnly() (err error) {
	ix := d.only.Index
	if d.overview.Summary, err = summaryOf(ix); err != nil {
		return err
	}
	d.overview.Archive = !ix.IsSidecar()
	d.overview.Remarks = ix.Origin.Remarks()
	return d.addNames(ix, func(row *report.Row) (uint64, bool) { return row.ID, true })
}

func (d *description) addJoined(ctx context.Context) error {
	// Only a merge knows what becomes of the inputs' interfaces, so one is run that selects no packet.
	summary, o := new(index.Summary), d.source.Options
	o.Selection = filter.Nothing()
	if err := d.source.readQuietly(ctx, d.source.Inputs, o, nil, summary); err != nil {
		return err
	}
	var origin archive.Origin
	for _, part := range d.join.parts {
		err := d.source.withIndex(ctx, part.Input, func(ix *archive.Index) error {
			own, err := summaryOf(ix)
			if err != nil {
				return err
			}
			if !index.AddMerged(summary, own) {
				return errNeedsPackets
			}
			origin |= ix.Origin
			return d.addNames(ix, func(row *report.Row) (uint64, bool) {
				s := d.join.session(&row.Flow)
				return s.ID, !s.namesSpan && s.start.position == part.position
			})
		})
		if err != nil {
			return err
		}
	}
	d.overview.Summary, d.overview.Remarks = summary, origin.Remarks()
	return d.addSpanningNames(ctx)
}

// addNames takes an index's names and apps, for the sessions to which idOf gives an ID.
func (d *description) addNames(ix *archive.Index, idOf func(*report.Row) (id uint64, ok bool)) error {
	if !ix.HasNames() {
		return errNeedsPackets
	}
	var id uint64
	reader := ix.Names(names.Keep{Pick: func(name string) string {
		d.census.Add(id, name)
		return ""
	}})
	var namesErr error
	err := eachRow(ix, filter.Selection{}, nil, func(row *report.Row) {
		var ok bool
		id, ok = idOf(row)
		if ok && namesErr == nil {
			var own names.Names
			own, namesErr = reader.Of(row.ID)
			*d.apps.At(session.Row(id)) = own.App
		}
	})
	return cmp.Or(err, namesErr)
}

// addSpanningNames reads the names and apps of sessions from their packets, where one part cannot tell them.
func (d *description) addSpanningNames(ctx context.Context) error {
	spanning := new(filter.SessionSet)
	for _, number := range d.join.byID {
		if s := d.join.sessions.At(number); s.namesSpan && s.Flow.IsSession() {
			spanning.Add(&s.Flow)
		}
	}
	if spanning.Len() == 0 {
		return nil
	}
	var found *names.Found
	sessions, err := d.source.scan(ctx, filter.Selection{Sessions: spanning}, func(reading *Reading) {
		// Each shard's finder runs before its analyser of names, on the same goroutine.
		finders := session.Attach(reading.Analysis, func() *idFinder { return &idFinder{join: d.join} })
		found = names.Attach(ctx, reading.Analysis, names.AnalyserOptions{Tunnel: reading.Tunnel, Visit: func(ref session.Ref, name string) {
			d.census.Add(*finders[ref.Shard].At(ref.Row), name)
		}})
	})
	if err != nil {
		return err
	}
	for _, ref := range sessions.All() {
		flow := sessions.Flow(ref)
		*d.apps.At(session.Row(d.join.session(&flow).ID)) = found.Of(ref).App
	}
	return nil
}

// An idFinder is the analyser that looks up each session's ID in a join.
type idFinder struct {
	session.Column[uint64]
	join *join
}

func (f *idFinder) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		if mark := &marks[i]; mark.Began {
			*f.At(mark.Row) = f.join.session(&batch.Layers[mark.Packet].Flow).ID
		}
	}
	return nil
}

func (*idFinder) Finish() error { return nil }
