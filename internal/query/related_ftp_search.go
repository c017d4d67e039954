package query

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/related"
)

// An ftpSearch finds the FTP of a source that has indexes.
type ftpSearch struct {
	*Source
	selection filter.Selection
	tunnel    dissect.Tunnel
	ftp       *FTP
	// suspects has the sessions that must be read for what they announce.
	suspects filter.SessionSet
	// near selects the TCP of the selected sessions' hosts. It is nil until it is needed.
	near *filter.Selection
}

func (s *ftpSearch) run(ctx context.Context) (*related.FTPSessions, error) {
	indexed := &s.ftp.indexed
	if s.selection.IsNothing() {
		return indexed, nil
	}
	for _, part := range s.parts(s.period()) {
		if err := s.withIndex(ctx, part, s.consult); err != nil {
			if err := s.readPart(ctx, part); err != nil {
				return indexed, err
			}
		}
	}
	if !s.isOneFile() {
		s.suspects.AddSet(&indexed.Control)
	}
	if s.suspects.Len() == 0 {
		return indexed, nil
	}
	controls, err := s.read(ctx, s.period().Require(&s.suspects))
	transfers := s.period()
	for _, flow := range controls.FTPSessions().Control.Flows() {
		transfers.Networks = appendHosts(transfers.Networks, &flow)
		port := min(flow.SrcPort, flow.DstPort)
		transfers.Ports = append(transfers.Ports, filter.PortRange{First: port, Last: port})
	}
	if err != nil || len(transfers.Ports) == 0 {
		return indexed, err
	}
	transfers.Ports = append(transfers.Ports, controls.AnnouncedPorts()...)
	finder, err := s.read(ctx, transfers)
	found := finder.FTPSessions()
	found.Control.AddSet(&indexed.Control)
	if s.isOneFile() { // a part alone may take the content of a transfer for an announcement
		found.Data.AddSet(&indexed.Data)
	}
	return found, err
}

// period selects the times of a store at which a selected transfer may have been announced.
func (s *ftpSearch) period() (period filter.Selection) {
	const longestTransfer = 6 * time.Hour
	if since := s.selection.Since; since != nil && s.store() != nil {
		period.Since = new(related.Shift(*since, -longestTransfer))
	}
	if until := s.selection.Until; until != nil && s.store() != nil {
		period.Until = new(related.Shift(*until, longestTransfer))
	}
	return period
}

func (s *ftpSearch) read(ctx context.Context, around filter.Selection) (*related.Finder, error) {
	finder := related.NewFTPFinder(s.tunnel)
	return finder, s.ReadAround(ctx, around, split.Options{
		Selection: filter.Nothing(), Innermost: s.tunnel != s.Options.Tunnel, Steps: []split.Step{finder},
	})
}

func (s *ftpSearch) consult(ix *archive.Index) error {
	if !ix.HasNames() {
		return errNeedsPackets
	}
	if s.tunnel != s.Options.Tunnel {
		tunnels, err := ix.Tunnelled(index.HidingSessions)
		if err != nil {
			return err
		}
		for i := range tunnels {
			s.suspects.Add(&tunnels[i].Flow)
		}
	}
	return errors.Join(addSessionsWith(&s.ftp.indexed.Control, ix, names.FTP), addSessionsWith(&s.ftp.indexed.Data, ix, names.FTPData))
}

func addSessionsWith(set *filter.SessionSet, ix *archive.Index, app names.App) error {
	ids, err := ix.WithApps([]names.App{app})
	if err != nil || len(ids) == 0 {
		return err
	}
	return eachRow(ix, filter.Selection{IDs: ids}, nil, func(row *report.Row) { set.Add(&row.Flow) })
}

// readPart finds the control connections of a part whose index cannot tell them.
func (s *ftpSearch) readPart(ctx context.Context, part *open.Input) error {
	if s.near == nil {
		if err := s.findNear(ctx); err != nil {
			return err
		}
	}
	o := s.Options
	o.Selection, o.Tunnel = *s.near, s.tunnel
	finder := related.NewFTPFinder(s.tunnel)
	_ = s.readQuietly(ctx, []*open.Input{part}, o, []split.Step{finder}) // the job's last reading reports any fault
	s.suspects.AddSet(&finder.FTPSessions().Control)
	return ctx.Err()
}

// findNear narrows the search by hosts, since a data connection shares one with its control connection.
func (s *ftpSearch) findNear(ctx context.Context) error {
	s.near = new(s.period())
	if s.selection.IsEmpty() {
		return nil
	}
	selected, err := s.sessionsInside(ctx, s.selection, Needs{})
	for _, flow := range selected.Flows() {
		if flow.Protocol == dissect.TCP {
			s.near.Networks = appendHosts(s.near.Networks, &flow)
		}
	}
	if len(s.near.Networks) == 0 {
		*s.near = filter.Nothing()
	}
	return err
}

func appendHosts(networks []netip.Prefix, flow *dissect.Flow) []netip.Prefix {
	src, dst := flow.SrcAddr(), flow.DstAddr()
	return append(networks, netip.PrefixFrom(src, src.BitLen()), netip.PrefixFrom(dst, dst.BitLen()))
}
