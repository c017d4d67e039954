package capsplit

import (
	"cmp"
	"context"
	"iter"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Session is both directions of a conversation, as a row of capsplit list.
// Its times and counts are those of the selected packets.
type Session struct {
	// ID counts the sessions of the whole capture from 0, whatever is selected.
	ID uint64
	// Part counts from 1 where Options.Idle, Active or Reuse cut a session, whose parts share its ID.
	Part int
	// Input is the one that has the first packet.
	Input string
	// Protocol is "TCP", "UDP", "ICMP" and so on, or "Other" for all that is not IP.
	Protocol       string
	Client, Server netip.AddrPort
	First, Last    time.Time
	// What each end sent. Bytes are lengths on the wire.
	ClientPackets, ServerPackets uint64
	ClientBytes, ServerBytes     uint64
	// TCPFlags has each flag that some packet had, with FIN as bit 0.
	TCPFlags uint8

	// Names, App and JA4 are set if Options.Columns has one of their columns, as in "names".
	// App is the first protocol that the session speaks, such as "ssh", or "" if that is in doubt.
	Names    []string
	App, JA4 string
	// Parent is the ID of the session that announced this one. It is nil if there
	// is none, or unless Options.Columns has "parent".
	Parent *uint64
	// Statistics is set if Options.Columns has "stats". Its keys are the names of those
	// columns, and a value without samples is NaN.
	Statistics map[string]float64
	// Features, Source and Destination are set if Options.Columns has "cic", which also cuts sessions
	// into CICFlowMeter's flows. The keys are its headings, and "Fwd" is what Source sent.
	Features            map[string]float64
	Source, Destination netip.AddrPort

	flow dissect.Flow
}

// CommunityID returns the session's Community ID, or "" if it has none.
func (s Session) CommunityID() string { return string(s.flow.CommunityID().Append(nil)) }

func sessionOf(row *report.Row, needs report.Needs) Session {
	s := Session{
		ID: row.ID, Part: int(row.Generation) + 1, Input: row.Origin.Input,
		First: timeOf(row.First), Last: timeOf(row.Last), TCPFlags: row.TCPFlags, flow: row.Flow,
		ClientPackets: row.ToServer.Packets, ClientBytes: row.ToServer.Bytes,
		ServerPackets: row.ToClient.Packets, ServerBytes: row.ToClient.Bytes,
	}
	s.Protocol, s.Client, s.Server = endsOf(&row.Flow)
	if needs&report.NeedsNames != 0 {
		s.Names, s.App, s.JA4 = slices.Clone(row.Names.List), row.Names.App.String(), row.Names.JA4.String()
	}
	if row.HasParent {
		s.Parent = new(row.Parent)
	}
	if needs&report.NeedsStatistics != 0 {
		s.Statistics = make(map[string]float64, len(statistics()))
		for _, statistic := range statistics() {
			s.Statistics[statistic.Name] = statistic.Of(row)
		}
	}
	if needs&report.NeedsFeatures != 0 {
		s.Source, s.Destination = row.Features.Source(), row.Features.Destination()
		s.Features = make(map[string]float64, len(features()))
		for _, feature := range features() {
			s.Features[feature.Name] = feature.Of(row.Features)
		}
	}
	return s
}

var (
	statistics = sync.OnceValue(report.Statistics)
	features   = sync.OnceValue(cic.Features)
)

func timeOf(t pcapio.Time) time.Time { return time.Unix(t.Seconds, int64(t.Nanos)).UTC() }

func endsOf(flow *dissect.Flow) (protocol string, source, destination netip.AddrPort) {
	if flow.Version == 0 {
		return "Other", source, destination
	}
	return dissect.ProtocolName(flow.Protocol), netip.AddrPortFrom(flow.SrcAddr(), flow.SrcPort), netip.AddrPortFrom(flow.DstAddr(), flow.DstPort)
}

// Sessions yields each session that has a selected packet, input by input and in
// order of ID, unless Options.Sort is set. An index answers if there is one. An
// error comes last, after the sessions that could be read.
func (in Input) Sessions(ctx context.Context, o Options) iter.Seq2[Session, error] {
	return func(yield func(Session, error) bool) {
		more := true
		var asked report.Needs
		needs := func(shape report.Shape) (report.Needs, error) {
			layout, err := report.NewLayout(shape, o.Columns)
			if err != nil {
				return 0, usagef("--columns: %w", err)
			}
			asked = layout.Needs()
			if asked&report.NeedsNames != 0 { // any column of names fills all those fields
				asked |= report.NeedsNames | report.NeedsFTP
			}
			return asked | report.NeedsOrigin, nil
		}
		err := in.withRows(ctx, opSessions, &o, needs, func(rows report.Rows) error {
			for row, err := range rows {
				if err != nil {
					return err
				}
				more = yield(sessionOf(&row, asked), nil)
				if !more {
					break
				}
			}
			return nil
		})
		if err != nil && more {
			yield(Session{}, err)
		}
	}
}

// List writes a row for each session to Options.Stdout, in Options.Format. With
// Options.Group, it writes one for each bucket.
func (in Input) List(ctx context.Context, o Options) error {
	var layout report.Layout
	needs := func(shape report.Shape) (_ report.Needs, err error) {
		if err := shape.Format.Set(cmp.Or(o.Format, "table")); err != nil {
			return 0, usagef("--format: %w", err)
		}
		if layout, err = report.NewLayout(shape, o.Columns); err != nil {
			return 0, usagef("--columns: %w", err)
		}
		return layout.Needs(), nil
	}
	return in.withRows(ctx, opList, &o, needs, func(rows report.Rows) error {
		out := report.NewWriter(o.stdout(), layout)
		for row, err := range rows {
			if err != nil {
				return err
			}
			if out.Write(row) != nil {
				break // Flush returns the same error
			}
		}
		return fsys.Explain("write", "standard output", out.Flush())
	})
}
