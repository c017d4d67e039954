package capsplit

import (
	"context"
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/units"
)

// noteFindings gives the notes and warnings that depend on the result of the whole run.
func (r *run) noteFindings(ctx context.Context) {
	if r.readerLeft() {
		return
	}
	if r.result.OmittedSecrets {
		r.Warning("the input has decryption secrets of an unknown type, which were left out; --secrets all keeps them")
	}
	if r.result.Lost != 0 {
		r.Note(fmt.Sprintf("classic pcap cannot keep the input's %s; use -y pcapng for that", r.result.Lost))
	}
	if r.options.KeepPayloads && r.summary.Written > 0 {
		r.Note("payloads still name people and hosts, and real addresses in them give pseudonyms away; leave out --keep-payloads to cut them off")
	}
	switch s := &r.summary; {
	case s.Read == 0 || s.Written+s.Unconfirmed > 0 || ctx.Err() != nil:
	case s.Unclassified == s.Read, s.Unclassified > 0 && !r.job.LooksAtBuckets():
		r.Warning(fmt.Sprintf("nothing was written, because no bucket fits the %s%s", units.Counted(s.Unclassified, "selected packet"), r.bucketRemedy()))
	case s.Filtered == s.Read:
		r.hintAtEmptyResult(ctx)
	}
}

func (r *run) bucketRemedy() string {
	if r.job.CanKeepAll() {
		return "; use --all to keep them, or another -s"
	}
	return ""
}

// hintAtEmptyResult names the usual reasons why a selection finds nothing.
func (r *run) hintAtEmptyResult(ctx context.Context) {
	o := r.options
	if why := r.job.UncoveredTime(ctx); why != "" {
		r.logResult("nothing was selected; %s", why)
	}
	if o.Last > 0 {
		r.logResult("nothing was selected; --last counts back from now, not from the capture's last packet")
	}
	for _, end := range []struct {
		flag   string
		moment time.Time
	}{{"--since", o.Since}, {"--until", o.Until}} {
		if _, offset := end.moment.Zone(); offset != 0 && !end.moment.IsZero() {
			r.logResult("nothing was selected; %s was taken as local time, which is %s in UTC, as list and info show times; add Z to a time that is in UTC",
				end.flag, end.moment.UTC().Format(time.DateTime))
			return
		}
	}
}
