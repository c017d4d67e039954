package query

import (
	"context"
	"sync"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/related"
)

// An FTP knows which sessions are FTP's data connections, even if their control connections are not selected.
type FTP struct {
	// Finder, unless nil, must be a step of a reading of every packet before Sessions is called.
	Finder   *related.Finder
	Sessions func() *related.FTPSessions
	// indexed has the sessions that the indexes themselves know for FTP's.
	indexed related.FTPSessions
}

// App is FTPSessions.App. A nil FTP changes no protocol.
func (f *FTP) App(flow dissect.Flow, byContent names.App) names.App {
	if f == nil {
		return byContent
	}
	return f.Sessions().App(flow, byContent)
}

// FindFTP prepares to tell the protocols of a selection's sessions, at the job's depth or the
// innermost. A source without indexes needs no reading of its own for that.
//
// An index knows the FTP of its own part. Packets are read only if a
// control connection may announce a session in another part, or lies in a tunnel.
func (s *Source) FindFTP(ctx context.Context, selection filter.Selection, innermost bool) (*FTP, error) {
	search := ftpSearch{Source: s, selection: selection, tunnel: s.Options.Tunnel, ftp: new(FTP)}
	if innermost {
		search.tunnel = s.Innermost()
	}
	atDefaultDepth := s.Options
	atDefaultDepth.Tunnel = dissect.TunnelDefault
	if s.store() != nil && atDefaultDepth.UsesIndexes(s.Inputs...) || s.hasIndexes(ctx) {
		found, err := search.run(ctx)
		search.ftp.Sessions = func() *related.FTPSessions { return found }
		return search.ftp, err
	}
	finder := related.NewFTPFinder(search.tunnel)
	return &FTP{Finder: finder, Sessions: sync.OnceValue(finder.FTPSessions)}, nil
}

// feeding returns the source with readings that include the FTP's Finder, if there is one.
func (s *Source) feeding(ftp *FTP) *Source {
	if ftp == nil || ftp.Finder == nil {
		return s
	}
	feeding := *s
	feeding.Read = func(ctx context.Context, o split.Options) error {
		o.Steps = append(o.Steps, ftp.Finder)
		return s.ReadAround(ctx, filter.Selection{}, o)
	}
	return &feeding
}

// findFTP finds the plan's FTP, unless its condition needs none or that is done.
func (p *Plan) findFTP(ctx context.Context) (err error) {
	if p.needs.FTP && p.ftp == nil {
		p.ftp, err = p.source.FindFTP(ctx, p.query.Packets, true)
	}
	return err
}

// doubtFTPData doubts the data connections that their own part has missed, or has wrongly seen.
func (c *consultation) doubtFTPData(ctx context.Context) error {
	if !c.needs.FTP || c.source.isOneFile() {
		return nil
	}
	if err := c.findFTP(ctx); err != nil {
		return err
	}
	if c.ftp.Finder != nil {
		return errNeedsPackets
	}
	for _, flow := range c.ftp.Sessions().Data.Flows() {
		if !c.ftp.indexed.Data.Has(&flow) {
			c.doubts.Add(&flow)
		}
	}
	for _, flow := range c.ftp.indexed.Data.Flows() {
		if !c.ftp.Sessions().Data.Has(&flow) {
			c.doubts.Add(&flow)
		}
	}
	for _, flow := range c.continued.Flows() { // a later part may have the announcement
		if found := c.ftp.Sessions(); found.Data.Has(&flow) || found.Control.Has(&flow) {
			c.doubts.Add(&flow)
		}
	}
	return nil
}

// mayHaveFTP reports whether an index has a control connection, or cannot tell.
func mayHaveFTP(ix *archive.Index) bool {
	if !ix.HasNames() {
		return true
	}
	ids, err := ix.WithApps([]names.App{names.FTP})
	return len(ids) > 0 || err != nil
}

// findFTP corrects the protocols that findNames has found.
func (j *join) findFTP(ctx context.Context) error {
	if hasEveryPart := !j.source.lacksIDs(); hasEveryPart && !j.hasPart(func(part joinedPart) bool { return part.mayHaveFTP }) {
		return nil
	}
	ftp, err := j.source.FindFTP(ctx, j.selection, false)
	if err != nil {
		return err
	}
	mistaken := new(filter.SessionSet)
	for _, number := range j.byID {
		flow := &j.sessions.At(number).Flow
		if (*j.names.of.At(number)).App == names.FTPData && !ftp.Sessions().Data.Has(flow) {
			mistaken.Add(flow)
		}
	}
	if mistaken.Len() > 0 {
		if err := j.readNames(ctx, j.selection.Only(mistaken), j.needs.Names()); err != nil {
			return err
		}
	}
	for _, number := range j.byID {
		own := **j.names.of.At(number)
		if app := ftp.App(j.sessions.At(number).Flow, own.App); app != own.App {
			own.App = app
			j.names.set(number, &own)
		}
	}
	return nil
}
