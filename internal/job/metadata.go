package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/metadata"
)

// Secrets says which of a pcapng input's decryption secrets an output gets.
type Secrets uint8

// The choices.
const (
	// DefaultSecrets is NoSecrets with a mask, AllSecrets for one file or archive
	// with nothing selected away, and else NeededSecrets.
	DefaultSecrets Secrets = iota
	NeededSecrets
	AllSecrets
	NoSecrets
)

// selectsAway reports whether the options may keep some packets from the output.
func (p *pass) selectsAway() bool {
	_, sole := p.task.group.Sole()
	cutsSessions := p.Limits.FirstPackets > 0 || p.Limits.FirstBytes > 0
	dropsUnclassified := p.Output.Kind == ToFile && p.Buckets.Group != "" && !p.Buckets.Options.All && !sole
	return !p.Selection.IsEmpty() || p.rereads() || cutsSessions || p.bucketShard.Count > 0 || dropsUnclassified
}

// isOneCapture reports whether all packets of the task go to one file.
func (p *pass) isOneCapture() bool {
	_, sole := p.task.group.Sole()
	return p.Output.isOneFile() || sole
}

// policy returns what becomes of the input's metadata.
func (p *pass) policy() (policy metadata.Policy) {
	switch {
	case p.Limits.Mask != 0 || p.Limits.Key != nil || p.Limits.HeadersOnly:
		policy = metadata.Policy{Secrets: metadata.None, Names: metadata.None, Altered: true}
	case p.selectsAway() || !p.isOneCapture():
		policy = metadata.Policy{Secrets: metadata.Needed, Names: metadata.Needed, Altered: true}
	default:
		repaired := p.Input.Repairs != open.Repairs{} || len(p.Input.ShiftOf) > 0
		altered := repaired || len(p.task.inputs) > 1 || p.Limits.SnapLength > 0 || p.Limits.Decap
		policy = metadata.Policy{Secrets: metadata.All, Names: metadata.All, Altered: altered}
	}
	switch p.Output.Secrets {
	case NeededSecrets:
		policy.Secrets = metadata.Needed
	case AllSecrets:
		policy.Secrets = metadata.All
	case NoSecrets:
		policy.Secrets = metadata.None
	}
	return policy
}

// trimmed is an output that gets only some of the input's metadata.
type trimmed struct {
	output
	input   string
	trim    *metadata.Trim
	sharing *metadata.Shared
}

// openOutput opens the task's output, so that it gets the metadata that it should.
func (p *pass) openOutput(ctx context.Context) (output, error) {
	policy := p.policy()
	sharing := &metadata.Shared{Secrets: policy.Secrets}
	out, err := p.openDestination(ctx, files.Options{Sharing: sharing, Buffers: p.task.spare, Wrote: p.Output.Wrote})
	if err != nil {
		return nil, err
	}
	switch keepsBlocks := p.Output.Kind == ToArchive || p.Output.Format.Type == files.Pcapng; {
	case !keepsBlocks && p.Output.Secrets == NoSecrets: // drop them here, so that the writer does not warn of losing them
		policy = metadata.Policy{Secrets: metadata.None, Names: metadata.All}
	case !keepsBlocks, policy == metadata.Policy{Secrets: metadata.All, Names: metadata.All}:
		return out, nil
	case !p.isOneCapture(): // the writer picks what each file needs, so the step must let it all through
		policy.Secrets = metadata.All
		if policy.Names == metadata.Needed {
			policy.Names = metadata.All
		}
	}
	isStream := p.task.size() < 0
	return &trimmed{output: out, input: p.task.name(), trim: metadata.NewTrim(policy, isStream, sharing), sharing: sharing}, nil
}

func (t *trimmed) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	o.Steps = append(o.Steps, t.trim)
	account, err := t.output.run(ctx, source, o)
	report := t.sharing.Report()
	if report.Unmatched > 0 {
		notice.Warn(ctx, fmt.Sprintf("%s: %s of the sessions written may need TLS keys that were left out, because an encrypted renegotiation, ECH or "+
			"a broken handshake hides which they are; --secrets all keeps every key, also those of other sessions", t.input, units.FormatCount(report.Unmatched)))
	}
	if len(report.Withheld) > 0 {
		notice.Note(ctx, fmt.Sprintf("%s has %s secrets that cannot be tied to one session, so they were left out; "+
			"--secrets all keeps every key, also those of other sessions", t.input, strings.Join(report.Withheld, " and ")))
	}
	return account, err
}

func (t *trimmed) close(end ending) (files.Result, error) {
	result, err := t.output.close(end)
	result.OmittedSecrets = t.sharing.Report().Unknown
	return result, err
}
