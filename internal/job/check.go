package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// A UsageError is a mistake in a job that shows only once its inputs are known.
// Nothing has been written.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// Check refuses the combinations that make no sense, before anything is read or
// written. It gives only the first error.
func (j *Job) Check() error {
	g, err := group.Parse(cmp.Or(j.Buckets.Group, "session"), j.Buckets.Options)
	if err != nil {
		return err
	}
	return cmp.Or(j.checkInputs(), j.checkWanted(), j.checkDestination(), j.checkType(g), j.checkBuckets(g), j.checkStandardStreams(), j.checkExtensions())
}

func (j *Job) checkInputs() error {
	switch {
	case len(j.Input.Paths)+len(j.Input.Items) == 0:
		return errors.New("no input: name a file, or pipe one in")
	case j.Limits.WholeSessions && j.Selection.IsEmpty() && j.Limits.Wanted.IsEmpty():
		return errors.New("--whole-sessions widens a selection, and there is none; add one, such as --since or -f")
	case slices.ContainsFunc(j.Limits.Wanted.Lists, j.Writes):
		return errors.New("a file of --match cannot be an output too; choose another name")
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
	case o.Kind == ToArchive && o.Format.Compression == files.Gzip:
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
		_, err := BundleKind(o.Path)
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
	case j.Buckets.BothWays && (!g.Has(group.Conversation) || g.Has(group.OneDirection)):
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
	if err := b.Suit(g); err != nil || j.LooksAtBuckets() {
		return err
	}
	switch {
	case (kind == ToFile || kind == ToArchive || kind == ToSink) && (b.Reuse || b.Idle > 0):
		return errors.New("--idle and --reuse have no effect on a single output; give them when splitting into files")
	case kind == ToFile && g.Has(group.Slices):
		return fmt.Errorf("-s %s cannot be used with -w, which writes one file; use -o DIR", g.Name())
	}
	return nil
}

// CanKeepAll reports whether --all would give the unclassified packets a bucket.
func (j *Job) CanKeepAll() bool {
	return !j.Buckets.Options.All && j.Output.Format.Type != files.Stream
}
