package capsplit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// Index writes a sidecar beside each uncompressed capture. Later queries find it,
// and read only the packets that they need.
func (in Input) Index(ctx context.Context, o Options) (*Summary, error) {
	j, err := in.job(opIndex, "", &o)
	if err != nil {
		return nil, err
	}
	r := newRun(j, &o)
	return r.eachCapture(ctx, func(ctx context.Context, capture job.Capture) error {
		sidecar, account, err := capture.WriteSidecar(ctx)
		r.endProgress()
		if sidecar != "" {
			r.summary.add(&job.Outcome{Output: sidecar, Account: account})
			r.summary.Files++
			r.logResult("indexed %s in %s", units.Counted(account.Read, "packet"), sidecar)
		}
		return err
	})
}

// Verify checks every byte of each archive, of a sidecar and its capture, or of the
// files that a receipt names. It returns [ErrDamaged] if one is damaged or
// unfinished, or does not match.
func (in Input) Verify(ctx context.Context, o Options) error {
	j, err := in.job(opVerify, "", &o)
	if err != nil {
		return err
	}
	r := newRun(j, &o)
	_, err = r.eachCapture(ctx, func(ctx context.Context, capture job.Capture) error {
		if report.IsReceipt(capture.Name()) {
			return r.verifyReceipt(ctx, capture.Name())
		}
		checked, err := capture.Verify(ctx)
		_, stale := errors.AsType[*archive.StaleError](err)
		_, damage := errors.AsType[*pcapio.DamageError](err)
		switch {
		case stale:
			return job.MarkError(err, ErrDamaged)
		case damage && checked.Sidecar != "":
			return fmt.Errorf("%w; run capsplit index again", err)
		case damage:
			return fmt.Errorf("%w; capsplit recover saves the intact segments", err)
		case err == nil:
			r.logResult("%s", strings.Join(append([]string{describeIntact(capture.Name(), &checked)}, checked.Origin.Remarks()...), "; "))
		}
		return err
	})
	return err
}

func describeIntact(name string, checked *archive.Report) string {
	packets := units.Counted(checked.Packets, "packet")
	switch {
	case checked.Sidecar == "":
		return fmt.Sprintf("%s is intact: %s in %s", name, packets, units.Counted(checked.Segments, "segment"))
	case checked.Capture == "":
		return fmt.Sprintf("%s is intact: %s; its capture was not found, so name that to compare them", checked.Sidecar, packets)
	}
	return fmt.Sprintf("%s is intact and matches %s: %s", checked.Sidecar, checked.Capture, packets)
}

// Recover stores the intact segments of one damaged or unfinished archive in a
// new one. Each loss is a warning.
func (in Input) Recover(ctx context.Context, path string, o Options) (*Summary, error) {
	if path == "" || path == job.Standard {
		return nil, usagef("name the new archive's file with --archive")
	}
	j, err := in.job(opRecover, path, &o)
	if err != nil {
		return nil, err
	}
	r := newRun(j, &o)
	return r.oneCapture(ctx, "recover takes one archive at a time", func(ctx context.Context, capture job.Capture) error {
		account, losses, err := capture.Recover(ctx)
		r.endProgress()
		if err != nil {
			return err
		}
		r.summary.add(&job.Outcome{Output: path, Account: account})
		r.summary.Files++
		for _, loss := range losses {
			r.Warning(capture.Name() + ": " + describeLoss(loss))
		}
		outcome := fmt.Sprintf("recovered %s into %s", units.Counted(account.Written, "packet"), path)
		if len(losses) == 0 {
			outcome += "; nothing was lost"
		}
		r.logResult("%s", outcome)
		return nil
	})
}

// describeLoss counts packets from 1, as --packet and Wireshark do.
func describeLoss(loss archive.Loss) string {
	place := fmt.Sprintf("%s from byte %d", units.Counted(uint64(loss.Length), "byte"), loss.Offset)
	switch {
	case loss.Surplus:
		return fmt.Sprintf("what follows its end at byte %d was left out; if that is another archive, get it with `tail -c +%d`", loss.Offset, loss.Offset+1)
	case loss.Unbounded:
		return fmt.Sprintf("its end is missing from byte %d; any packets from number %d on are lost", loss.Offset, loss.FirstPacket+1)
	case loss.Packets == 0:
		return place + " could not be used, but no packet was lost there"
	}
	return fmt.Sprintf("%s could not be used; packets %d to %d are lost", place, loss.FirstPacket+1, loss.FirstPacket+loss.Packets)
}
