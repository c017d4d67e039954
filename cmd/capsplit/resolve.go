package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/job"
)

// given tells which flags were on the command line.
type given struct{ *pflag.FlagSet }

// resolveAliases rewrites RSplitCap's modes, in which --archive may be the input
// and -o a file, as ordinary options.
func (f *splitFlags) resolveAliases() error {
	reads := f.mode == "extract" || f.mode == "" && (f.listFlows || f.extract != "")
	switch {
	case f.mode == "archive" && f.archive == "":
		return errors.New("--mode archive needs --archive FILE")
	case f.mode == "split" && f.archive != "":
		return errors.New("--mode split writes no archive; leave out --archive, or use --mode archive")
	case f.mode == "extract" && f.archive == "" && len(f.Input.Paths) == 0:
		return errors.New("--mode extract needs the archive to read: --archive FILE")
	case reads && f.archive != "":
		f.Input.Paths, f.archive = append(f.Input.Paths, f.archive), ""
	}
	if f.extract == "" {
		return nil
	}
	if err := f.Selection.AddIDs(f.extract); err != nil {
		return fmt.Errorf("--extract: %w", err)
	}
	if f.file == "" {
		f.file, f.directory = cmp.Or(f.directory, "."), ""
		if info, err := os.Stat(f.file); err == nil && info.IsDir() {
			f.file = filepath.Join(f.file, "flow_"+f.extract+".pcap")
			return job.RefuseLink(f.file)
		}
	}
	return nil
}

// resolve completes the job from the flags that only mean something together.
func (f *splitFlags) resolve(g given, calledSplitCap bool) error {
	o := &f.Output
	o.Kind, o.Path, o.Format.Type = job.ToDirectory, f.directory, f.outputType.Type
	switch {
	case f.archive != "":
		o.Kind, o.Path = job.ToArchive, f.archive
		o.RawArchive = g.Changed("compress") && o.Format.Compression == files.Plain
	case f.file != "":
		o.Kind, o.Path = job.ToFile, f.file
		if err := f.formatByName(g); err != nil {
			return err
		}
	case f.pipe:
		o.Kind = job.ToPipe
	case f.outputType.array:
		o.Kind = job.ToArrays
	}
	switch {
	case f.delete:
		o.Earlier = files.Delete
	case f.append:
		o.Earlier = files.Append
	}
	if calledSplitCap && !g.Changed("compat") {
		f.Buckets.Options.Compat = f.compatApplies()
	}
	o.Format.Compat, o.Format.Tunnel = f.Buckets.Options.Compat, f.Buckets.Tunnel
	f.Buckets.Options.Pcapng = o.Format.Type == files.Pcapng
	if o.Format.Type == files.Payload || o.Format.Type == files.Stream {
		o.Format.MostBytes = f.Limits.FirstBytes
	}
	o.Reports = []string{f.summary}
	f.Tuning.Flush = cmp.Or(f.Tuning.Flush, time.Second)

	parsed, err := group.Parse(cmp.Or(f.Buckets.Group, "session"), f.Buckets.Options)
	if err != nil {
		return fmt.Errorf("-s: %w", err)
	}
	if f.Buckets.Group != "" {
		f.Buckets.Group = parsed.String()
	}
	return f.check(g, parsed.Name())
}

// compatApplies reports whether the output is of a kind that SplitCap writes.
func (f *splitFlags) compatApplies() bool {
	t := f.Output.Format.Type
	return f.archive == "" && !f.outputType.array && (t == files.Pcap || t == files.Payload)
}

// formatByName lets the extensions of the -w file choose its format.
func (f *splitFlags) formatByName(g given) error {
	format := &f.Output.Format
	name, named := strings.ToLower(f.file), *format
	if stem, ok := strings.CutSuffix(name, ".gz"); ok {
		name, named.Compression = stem, files.Gzip
	} else if stem, ok := strings.CutSuffix(name, ".zst"); ok {
		name, named.Compression = stem, files.Zstd
	}
	switch filepath.Ext(name) {
	case ".pcap":
		named.Type = files.Pcap
	case ".pcapng":
		named.Type = files.Pcapng
	case ".capz":
		return fmt.Errorf("-w writes no archive; use --archive %s", f.file)
	}
	switch {
	case g.Changed("type") && named.Type != format.Type && format.Type != files.Pcapng:
		return fmt.Errorf("-y and the name %s ask for different formats; change one of them", f.file)
	case g.Changed("compress") && named.Compression != format.Compression:
		return fmt.Errorf("--compress and the name %s ask for different compressions; change one of them", f.file)
	case !g.Changed("type"):
		format.Type = named.Type
	}
	format.Compression = named.Compression
	return nil
}
