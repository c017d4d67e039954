package capsplit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// job is the one place where options become a checked job. The path is that of
// the operation's output, if it has one. A mistake in them is a *UsageError.
func (in Input) job(op operation, path string, o *Options) (*job.Job, error) {
	if err := op.check(o); err != nil {
		return nil, err
	}
	if o.Columns != "" && !strings.Contains(op.takes, "Columns") && o.Manifest == "" && !o.wantsArrays() {
		return nil, usagef("--columns needs --manifest, or the command list")
	}
	if o.Hits == job.Standard && strings.Contains(op.takes, "Format") {
		return nil, usagef("--hits and %s cannot share standard output; give --hits a file", op.name)
	}
	j := &job.Job{
		Input:  job.Input{Recursive: o.Recursive, Merge: o.Merge},
		Output: job.Output{Kind: op.kind, Path: path},
		Tuning: job.Tuning{Threads: o.Threads, OpenFiles: o.MaxOpen, Serial: o.NoPipeline, Flush: cmp.Or(o.Flush, time.Second)},
		Shard:  session.Shard{Index: o.Shard, Count: o.Shards},
	}
	// One mistake often breaks several rules, so only the first is told.
	for _, step := range []func(*job.Job) error{in.setInputs, o.setReading, o.setSelection, o.setLimits, o.setOutput, o.setFormat, o.setTunnel, o.setBuckets, o.checkFormat, o.checkHandOver, (*job.Job).Check} {
		if err := step(j); err != nil {
			return nil, &UsageError{err}
		}
	}
	return j, o.readKey(j)
}

func (o *Options) setReading(j *job.Job) error {
	in := &j.Input
	in.Read.NoMmap, in.ShiftOf = o.NoMmap, o.ShiftOf
	in.Repairs = open.Repairs{Salvage: o.Salvage, Shift: o.Shift, Reorder: o.Reorder, Hold: o.ReorderWait, Dedup: o.Dedup}
	if o.ReorderWait > 0 && !o.Reorder {
		return errors.New("ReorderWait needs Reorder")
	}
	return nil
}

func (o *Options) setSelection(j *job.Job) error {
	s, w := &j.Selection, &j.Limits.Wanted
	s.IDs, w.Lists, w.Hits = o.IDs, o.Match, o.Hits
	since := o.Since
	if o.Last > 0 {
		since = time.Now().Add(-o.Last)
		if !o.Since.IsZero() {
			return errors.New("--last cannot be used with --since: each says when the selection begins")
		}
	}
	return cmp.Or(
		each("-ip", o.Addresses, s.AddNetworks),
		each("-port", o.Ports, s.AddPorts),
		each("--proto", o.Protocols, s.AddProtocols),
		each("--community-id", o.CommunityIDs, s.AddCommunityIDs),
		each("--packet", o.Frames, s.AddPackets),
		each("-f", o.Filters, s.SetExpression),
		each("--name", o.Names, w.Names.AddNames),
		each("--ja4", o.JA4s, w.JA4s.AddJA4s),
		each("--contains", o.Contains, w.AddText),
		each("--regex", o.Regexes, w.AddRegex),
		s.SetTimes(since, o.Until),
	)
}

func (o *Options) setLimits(j *job.Job) error {
	l := &j.Limits
	l.WholeSessions, l.Columns = o.WholeSessions, o.Columns
	l.MinPackets, l.MinBytes, l.SkipSingle = o.MinPackets, o.MinBytes, o.SkipSingle
	l.FirstPackets, l.FirstBytes, l.SnapLength, l.HeadersOnly = o.FirstPackets, o.FirstBytes, o.SnapLength, o.cutsPayloads()
	return each("--mask", words(o.Mask), func(word string) error {
		field, err := dissect.ParseField(word)
		l.Mask |= field
		return err
	})
}

func (o *Options) setOutput(j *job.Job) error {
	out := &j.Output
	out.Prefix, out.KeepDirs, out.Subdirs = o.Prefix, o.KeepDirs, o.Subdirs
	out.Manifest, out.Reports = o.Manifest, []string{o.Summary, o.Hits, o.Receipt}
	out.NoSecondaryIndex, out.Verify, out.IndexDir = o.NoSecondaryIndex, o.Verify, o.IndexDir
	switch {
	case o.Delete && o.Append:
		return errors.New("-d cannot be used with --append: earlier outputs are either deleted or added to")
	case o.Delete:
		out.Earlier = files.Delete
	case o.Append:
		out.Earlier = files.Append
	}
	return nil
}

// The values of Options.Type that are not types of file.
const (
	arrayType        = "npy"
	conversationType = "conversation"
)

func (o *Options) hasType(name string) bool {
	return strings.EqualFold(strings.TrimSpace(o.Type), name)
}
func (o *Options) wantsArrays() bool { return o.hasType(arrayType) }

func (o *Options) setFormat(j *job.Job) error {
	const bestCompression = "best"
	out, format, best := &j.Output, &j.Output.Format, strings.EqualFold(strings.TrimSpace(o.Compress), bestCompression)
	err := cmp.Or(
		oneOf("-y", &format.Type, o.Type, choices[files.Type]{
			{"pcap", files.Pcap}, {"pcapng", files.Pcapng}, {"L7", files.Payload}, {"stream", files.Stream},
			{arrayType, files.Pcap}, {conversationType, files.Stream},
		}),
		oneOf("--compress", &format.Compression, o.Compress, choices[files.Compression]{{"gzip", files.Gzip}, {"zstd", files.Zstd}, {"none", files.Plain}, {bestCompression, files.Zstd}}),
		oneOf("--layer", &out.Layer, o.Layer, choices[dataset.Layer]{{"frame", dataset.Frame}, {"ip", dataset.IP}, {"transport", dataset.Transport}, {"payload", dataset.Payload}}),
		oneOf("--secrets", &out.Secrets, o.Secrets, choices[job.Secrets]{{"needed", job.NeededSecrets}, {"all", job.AllSecrets}, {"none", job.NoSecrets}}),
	)
	switch {
	case err != nil:
	case best && out.Kind != job.ToArchive:
		err = errors.New("--compress best needs --archive; other files take gzip or zstd")
	case out.Kind == job.ToFile:
		*format, err = job.FormatOfName(out.Path, *format, o.Type != "", o.Compress != "")
	case out.Kind == job.ToArchive:
		out.RawArchive, out.BestArchive = o.Compress != "" && format.Compression == files.Plain, best
	case out.Kind == job.ToDirectory && o.wantsArrays():
		out.Kind = job.ToArrays
	}
	format.Compat = o.Compat
	if format.Type == files.Payload || format.Type == files.Stream {
		format.MostBytes = o.FirstBytes
	}
	return err
}

// checkFormat refuses what a job cannot tell from its defaults.
func (o *Options) checkFormat(j *job.Job) error {
	switch {
	case o.wantsArrays() && (j.Output.Kind != job.ToArrays || o.Append || o.Subdirs || o.Compress != ""):
		return errors.New("-y npy writes one plain array for each input into the -o directory, so it takes none of -w, --bundle, --pipe, --append, --compress and --subdirs")
	case !o.wantsArrays() && o.Layer != "":
		return errors.New("--layer needs -y npy; for files of payloads, use -y L7")
	}
	return nil
}

func (o *Options) setTunnel(j *job.Job) (err error) {
	var depth dissect.Tunnel
	var ports []dissect.TunnelPort
	err = cmp.Or(
		oneOf("--tunnel", &depth, o.Tunnel, choices[dissect.Tunnel]{{"inner", dissect.TunnelInner}, {"outer", dissect.TunnelOuter}}),
		each("--tunnel-port", words(o.TunnelPorts), func(word string) error {
			port, err := dissect.ParseTunnelPort(word)
			ports = append(ports, port)
			return err
		}),
	)
	switch {
	case err != nil:
		return err
	case len(ports) > 0 && depth != dissect.TunnelInner && !o.editsTunnels():
		return errors.New("--tunnel-port has no effect without --tunnel inner")
	}
	j.Buckets.Tunnel, err = depth.WithPorts(ports)
	j.Output.Format.Tunnel = j.Buckets.Tunnel
	return flagged("--tunnel-port", err)
}

// editsTunnels reports whether an option enters every tunnel, whatever the depth.
func (o *Options) editsTunnels() bool {
	return len(o.Mask) > 0 || o.HeadersOnly || o.Pseudonymize != ""
}

func (o *Options) setBuckets(j *job.Job) error {
	b := &j.Buckets
	b.Idle, b.Reuse, b.BothWays = o.Idle, o.Reuse, o.hasType(conversationType)
	b.Options = group.Options{All: o.All, Compat: o.Compat, Pcapng: j.Output.Format.Type == files.Pcapng}
	err := each("--key", words(o.Keys), func(word string) error {
		key := new(bool)
		err := choose(&key, word, choices[*bool]{{"vlan", &b.Options.VLAN}, {"vni", &b.Options.VNI}, {"interface", &b.Options.Interface}})
		*key = true
		return err
	})
	if err != nil || o.Group == "" {
		return err
	}
	parsed, err := group.Parse(o.Group, b.Options)
	if err == nil {
		b.Group = parsed.String()
	}
	return flagged("-s", err)
}

// flagged names the option that an error is about.
func flagged(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// each hands on the elements of a list, until one is refused.
func each(flag string, list []string, add func(string) error) error {
	for _, element := range list {
		if err := add(element); err != nil {
			return flagged(flag, err)
		}
	}
	return nil
}

// words takes comma lists apart.
func words(lists []string) (all []string) {
	for _, list := range lists {
		all = append(all, strings.Split(list, ",")...)
	}
	return all
}

// choices are keywords, each with what it stands for.
type choices[T any] []struct {
	word    string
	meaning T
}

func choose[T any](target *T, text string, among choices[T]) error {
	var keywords []string
	for _, choice := range among {
		keywords = append(keywords, choice.word)
	}
	chosen, err := units.Choose(text, keywords...)
	if err == nil {
		*target = among[chosen].meaning
	}
	return err
}

// oneOf leaves the target at its default if there is no text.
func oneOf[T any](flag string, target *T, text string, among choices[T]) error {
	if text == "" {
		return nil
	}
	return flagged(flag, choose(target, text, among))
}
