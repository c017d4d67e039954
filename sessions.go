package capsplit

import (
	"context"
	"iter"
	"math"
	"net/netip"
	"time"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/report"
)

// A Session is both directions of a conversation, as a row of capsplit list.
// Its times and counts are those of the selected packets.
type Session struct {
	// ID counts the sessions of the whole capture from 0, whatever is selected.
	ID uint64
	// Protocol is "TCP", "UDP", "ICMP" and so on, or "Other" for all that is not IP.
	Protocol       string
	Client, Server netip.AddrPort
	First, Last    time.Time
	// What each end sent. Bytes are lengths on the wire.
	ClientPackets, ServerPackets uint64
	ClientBytes, ServerBytes     uint64
	// TCPFlags has each flag that some packet had, with FIN as bit 0.
	TCPFlags uint8

	flow dissect.Flow
}

// CommunityID returns the session's Community ID, or "" if it has none.
func (s Session) CommunityID() string { return string(s.flow.CommunityID().Append(nil)) }

func sessionOf(row *index.Session) Session {
	s := Session{
		ID: row.ID, First: timeOf(row.First), Last: timeOf(row.Last), TCPFlags: row.TCPFlags, flow: row.Flow,
		ClientPackets: row.ToServer.Packets, ClientBytes: row.ToServer.Bytes,
		ServerPackets: row.ToClient.Packets, ServerBytes: row.ToClient.Bytes,
	}
	s.Protocol, s.Client, s.Server = endsOf(&row.Flow)
	return s
}

func timeOf(t pcapio.Time) time.Time { return time.Unix(t.Seconds, int64(t.Nanos)).UTC() }

func endsOf(flow *dissect.Flow) (protocol string, source, destination netip.AddrPort) {
	if flow.Version == 0 {
		return "Other", source, destination
	}
	return dissect.ProtocolName(flow.Protocol), netip.AddrPortFrom(flow.SrcAddr(), flow.SrcPort), netip.AddrPortFrom(flow.DstAddr(), flow.DstPort)
}

// sessionKinds are the kinds of option that decide which sessions there are.
const sessionKinds = "input tunnel select Sort Limit "

// Sessions yields each session that has a selected packet, in order of ID unless
// Options.Sort is set. An index answers if there is one. An error comes last,
// after the sessions that could be read.
func (in Input) Sessions(ctx context.Context, o Options) iter.Seq2[Session, error] {
	return func(yield func(Session, error) bool) {
		wanted := true
		err := in.withRows(ctx, operation{name: "Sessions", takes: sessionKinds}, &o, func(rows report.Sessions) error {
			for row, err := range rows {
				if err != nil {
					return err
				}
				if wanted = yield(sessionOf(&row), nil); !wanted {
					break
				}
			}
			return nil
		})
		if err != nil && wanted {
			yield(Session{}, err)
		}
	}
}

// List writes the rows of [Input.Sessions] to Options.Stdout, in Options.Format.
func (in Input) List(ctx context.Context, o Options) error {
	var format report.Format
	if o.Format != "" {
		if err := format.Set(o.Format); err != nil {
			return usagef("--format: %w", err)
		}
	}
	return in.withRows(ctx, operation{name: "list", takes: sessionKinds + "Format"}, &o, func(rows report.Sessions) error {
		out := report.NewWriter(o.stdout(), format, report.List)
		for row, err := range rows {
			if err != nil {
				return err
			}
			if out.Write(report.Row{Session: row}) != nil {
				break // Close returns the same error
			}
		}
		return fsys.Explain("write", "standard output", out.Close())
	})
}

// withRows calls use with the sessions, sorted and limited.
func (in Input) withRows(ctx context.Context, op operation, o *Options, use func(report.Sessions) error) error {
	j, err := in.job(op, "", o)
	if err != nil {
		return err
	}
	var order report.Order
	if o.Sort != "" {
		if err := order.Set(o.Sort); err != nil {
			return usagef("--sort: %w", err)
		}
	}
	limit := uint64(math.MaxUint64)
	if o.Limit != nil {
		limit = uint64(*o.Limit)
	}
	r := newRun(j, o)
	r.readerMayLeave = true
	_, err = r.oneCapture(ctx, "sessions are numbered within one capture; name one input, or use --merge to list these as one", func(ctx context.Context, capture job.Capture) error {
		return capture.Sessions(ctx, &j.Selection, func(rows report.Sessions) error {
			r.endProgress()
			if ctx.Err() != nil { // the signal ended a stream, and what was read is listed
				ctx = context.WithoutCancel(ctx)
			}
			count := 0
			err := use(func(yield func(index.Session, error) bool) {
				for row, err := range order.First(limit, rows) {
					if count++; ctx.Err() != nil || !yield(row, err) {
						return
					}
				}
			})
			if count == 0 && limit > 0 {
				r.hintAtEmptyResult()
			}
			return err
		})
	})
	return err
}
