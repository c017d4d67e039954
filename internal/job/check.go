package job

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// A UsageError is a mistake in a job that shows only once its inputs are known.
// Nothing has been written.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// Prepare works out what follows from the settings, and refuses the combinations that
// make no sense. It reads and writes nothing, and gives only the first error.
func (j *Job) Prepare() error {
	if err := cmp.Or(j.resolveFormat(), j.resolveTunnel(), j.resolveGroup()); err != nil {
		return err
	}
	if err := j.resolveFlowMeter(); err != nil {
		return err
	}
	j.coverage = newCoverage(&j.Selection)
	g := j.Buckets.parsed
	err := cmp.Or(j.checkRows(), j.checkHiding(), j.checkInputs(), j.checkWanted(), j.checkDestination(),
		j.checkType(g), j.checkBuckets(g), j.checkNamedOutputs(), j.checkExtensions())
	if j.Limits.KeyFile != "" && !j.Limits.KeepPayloads {
		j.Limits.HeadersOnly = true
	}
	return err
}

func (j *Job) resolveTunnel() (err error) {
	b := &j.Buckets
	l := &j.Limits
	switch {
	case l.Decap && b.Tunnel == dissect.TunnelOuter:
		return errors.New("--decap cannot be used with --tunnel outer, which enters no tunnel")
	case l.Decap && j.Output.Format.Compat:
		return errors.New("--decap cannot be used with --compat, since SplitCap writes packets as they were captured")
	}
	// An edit enters every tunnel, whatever the depth, and so do a selection and --dedup.
	enters := l.Mask != 0 || l.HeadersOnly || l.KeyFile != "" || l.Decap ||
		b.Tunnel != dissect.TunnelOuter && (!j.Selection.IsEmpty() || l.selectsSessions() || j.Input.Dedup > 0)
	if len(b.TunnelPorts) > 0 && b.Tunnel != dissect.TunnelInner && !enters {
		return errors.New("--tunnel-port has no effect without --tunnel inner")
	}
	if b.Tunnel, err = b.Tunnel.WithPorts(b.TunnelPorts); err != nil {
		return fmt.Errorf("--tunnel-port: %w", err)
	}
	j.Output.Format.Tunnel = b.Tunnel
	return nil
}

func (j *Job) resolveGroup() (err error) {
	b := &j.Buckets
	b.Options.Compat = j.Output.Format.Compat
	b.Options.Pcapng = j.Output.Format.Type == files.Pcapng
	if b.parsed, err = group.Parse(cmp.Or(b.Group, "session"), b.Options); err != nil {
		return fmt.Errorf("-s: %w", err)
	}
	if b.Group != "" {
		b.Group = b.parsed.String()
	}
	if j.keepsPortless() && !b.Options.All {
		b.Options.All = true
		return j.resolveGroup()
	}
	return nil
}

// keepsPortless reports whether a split by session also keeps those that have no ports, such as ICMP.
// It does if the user has pointed at sessions, since each must then get its file.
func (j *Job) keepsPortless() bool {
	s, o := &j.Selection, &j.Output
	pointsAt := len(j.Limits.Wanted.Lists)+len(s.CommunityIDs)+len(s.IDs)+len(j.Limits.Where) > 0 || j.Limits.Related
	makesArrays := o.Kind == ToArrays || j.Buckets.Options.OfSessions // whose rows must not depend on how they were selected
	return pointsAt && j.Buckets.parsed.Has(group.Conversation) && o.Format.Type != files.Stream && !o.Format.Compat && !makesArrays
}

func (j *Job) checkRows() error {
	switch o := &j.Output; {
	case j.Limits.Columns != "" && !o.HasRows && !j.wantsManifest():
		return errors.New("--columns needs --manifest, or the command list")
	case j.Limits.Wanted.Hits == Standard && o.PrintsRows:
		return errors.New("--hits and the command's own result cannot share standard output; give --hits a file")
	}
	return nil
}

// checkHiding refuses what would undo pseudonyms, or leave nothing to write.
func (j *Job) checkHiding() error {
	l, payloads := &j.Limits, j.payloadOption()
	switch {
	case l.KeepPayloads && l.KeyFile == "":
		return errors.New("--keep-payloads needs --pseudonymize; without that, payloads are kept anyway")
	case l.KeepPayloads && l.HeadersOnly:
		return errors.New("--keep-payloads cannot be used with --headers-only, which cuts them off")
	case l.HeadersOnly && payloads != "":
		return fmt.Errorf("--headers-only leaves no payload, which is all that %s writes", payloads)
	case l.KeyFile == "":
		return nil
	case j.Output.Secrets == NeededSecrets || j.Output.Secrets == AllSecrets:
		return errors.New("--secrets cannot be used with --pseudonymize, which drops them")
	case j.writesTo(l.KeyFile):
		return fmt.Errorf("%s holds the key, so it cannot be an output too; choose another name", l.KeyFile)
	case l.KeepPayloads:
		return nil
	case payloads != "":
		return fmt.Errorf("%s writes payloads, which --pseudonymize cuts off because they hold real addresses and names; add --keep-payloads to write them", payloads)
	case j.nameOption() != "":
		return fmt.Errorf("%s shows real names, which --pseudonymize hides; add --keep-payloads to show them", j.nameOption())
	}
	return nil
}

// payloadOption returns the option that asks for nothing but payloads, or "".
func (j *Job) payloadOption() string {
	if j.Output.Layer == dataset.Payload {
		return "--layer payload"
	}
	return map[FileType]string{Payloads: "-y L7", Streams: "-y stream", Conversations: "-y conversation"}[j.Output.Type]
}

// nameOption returns the option that puts the names of sessions into an output, or "".
func (j *Job) nameOption() string {
	if j.Buckets.parsed.ShowsNames() {
		return "-s name"
	}
	for column := range strings.SplitSeq(strings.ToLower(j.Limits.Columns), ",") {
		if name := strings.TrimLeft(strings.TrimSpace(column), "+ \t"); name == "name" || name == "names" {
			return "the column " + name
		}
	}
	return ""
}

func (j *Job) checkInputs() error {
	switch {
	case len(j.Input.Paths)+len(j.Input.Items) == 0:
		return errors.New("no input: name a file, or pipe one in")
	case j.Input.Hold > 0 && !j.Input.Reorder:
		return errors.New("ReorderWait needs Reorder")
	case j.Limits.WholeSessions && j.Selection.IsEmpty() && len(j.Limits.Wanted.conditions())+len(j.Limits.Where) == 0:
		return errors.New("--whole-sessions widens a selection, and there is none; add one, such as --since or -f")
	case j.Limits.Related && j.Selection.IsEmpty() && len(j.Limits.Wanted.conditions())+len(j.Limits.Where) == 0:
		return errors.New("--related adds to a selection, and there is none; add one, such as -port or --match")
	case j.Shard.Index >= max(j.Shard.Count, 1):
		return errors.New("--shard: write I/N with I from 0 to N-1, such as 0/4")
	}
	return nil
}

func (j *Job) checkDestination() error {
	switch o := &j.Output; {
	case (o.Kind == ToDirectory || o.Kind == ToArrays) && o.Path == Standard:
		return errors.New("-o names a directory; for standard output use -w - or --pipe")
	case (o.Kind == ToFile || o.Kind == ToArchive) && o.Path == "":
		return errors.New("the output's name is empty")
	case o.Kind == ToArchive && o.Compression == Gzip:
		return errors.New("an archive is compressed with zstd; use --compress zstd, best or none")
	case o.Verify && o.Path == Standard:
		return errors.New("--verify cannot be used with --archive -: standard output cannot be read back")
	case o.Path == Standard && o.Earlier == files.Append:
		return errors.New("--append cannot be used with -w -: there is no file to add to")
	case o.KeepDirs && j.Input.Merge:
		return errors.New("--keep-dirs cannot be used with --merge: merged inputs have one set of outputs")
	case strings.ContainsAny(o.Prefix, `/\`):
		return fmt.Errorf("--prefix: %q begins a file's name, so it cannot hold a slash; name a directory with -o", o.Prefix)
	case o.Kind == ToBundle:
		_, err := o.bundleKind()
		return err
	}
	return nil
}

func (j *Job) checkType(g *group.Group) error {
	switch t, arrays := j.Output.Format.Type, j.Output.Kind == ToArrays; {
	case j.Output.Format.Compat && (arrays || t != files.Pcap && t != files.Payload):
		return errors.New("--compat needs -y pcap or -y L7, which are all that SplitCap writes")
	case (j.Output.Secrets == NeededSecrets || j.Output.Secrets == AllSecrets) && t != files.Pcapng && j.Output.Kind != ToArchive:
		return errors.New("--secrets needs -y pcapng, a .pcapng name or --archive, since no other output can hold them")
	case arrays && j.Limits.FirstBytes == 0 && (j.Limits.FirstPackets == 0 || j.Limits.SnapLength == 0):
		return errors.New("-y npy needs the size of a row: give --first-bytes N, or --first-packets P with --snaplen L")
	case arrays:
		if err := j.ArrayOptions().Check(); err != nil {
			return fmt.Errorf("-y npy: %w", err)
		}
	case j.Output.Type == Conversations && (!g.Has(group.Conversation) || g.Has(group.OneDirection)):
		return fmt.Errorf("-s %s cannot be used with -y conversation: it writes a file for each TCP session", g.Name())
	case t == files.Stream && !g.Has(group.Conversation):
		return fmt.Errorf("-s %s cannot be used with -y stream: it writes a file for each TCP direction", g.Name())
	case t == files.Stream && j.Buckets.Options.All:
		return errors.New("--all cannot be used with -y stream or conversation: only TCP has streams")
	}
	return nil
}

func (j *Job) checkBuckets(g *group.Group) error {
	b, kind := &j.Buckets, j.Output.Kind
	if err := b.suit(g); err != nil || j.LooksAtBuckets() {
		return err
	}
	switch {
	case (kind == ToFile || kind == ToArchive || kind == ToSink) && b.HasParts():
		return errors.New("--idle, --active and --reuse have no effect on a single output; give them when splitting into files")
	case kind == ToFile && g.Has(group.Slices):
		return fmt.Errorf("-s %s cannot be used with -w, which writes one file; use -o DIR", g.Name())
	}
	return nil
}

// CanKeepAll reports whether --all would give the unclassified packets a bucket.
func (j *Job) CanKeepAll() bool {
	return !j.Buckets.Options.All && j.Output.Format.Type != files.Stream
}
