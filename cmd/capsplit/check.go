package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/job"
)

// check refuses the combinations that make no sense, before anything is written. It
// gives only the first error, since one mistake often breaks several rules.
func (f *splitFlags) check(g given, groupName string) error {
	return cmp.Or(f.checkStrayWords(), f.checkDestination(g), f.checkType(g, groupName), f.checkBuckets(groupName), f.checkStandardStreams())
}

// refuse returns an error if any of the named flags was given.
func (g given) refuse(with, why string, names ...string) error {
	for _, name := range names {
		if g.Changed(name) {
			return fmt.Errorf("%s cannot be used with %s: %s", spelled(g.Lookup(name)), with, why)
		}
	}
	return nil
}

func (f *splitFlags) checkDestination(g given) error {
	const oneDestination, noDirectory = "choose one place for the packets", "it is about the files in an output directory"
	naming := []string{"prefix", "keep-dirs", "subdirs"}
	switch {
	case f.delete && f.append:
		return errors.New("-d cannot be used with --append: earlier outputs are either deleted or added to")
	case f.directory == job.Standard:
		return errors.New("-o names a directory; for standard output use -w - or --pipe")
	case f.archive == "" && g.Changed("no-secondary-index"):
		return errors.New("--no-secondary-index needs --archive")
	case f.archive != "" && f.Output.Format.Compression == files.Gzip:
		return errors.New("an archive is compressed with zstd; use --compress zstd or none")
	case f.archive != "":
		return cmp.Or(
			g.refuse("--archive", oneDestination, "output", "write", "pipe"),
			g.refuse("--archive", noDirectory, naming...),
			g.refuse("--archive", "an archive is written once; store the two together with --merge", "append"),
			g.refuse("--archive", "an archive keeps packets as they are, so give it when extracting", "type", "compat"))
	case f.file != "" && f.directory != "":
		return errors.New("-o cannot be used with -w: " + oneDestination)
	case f.file == job.Standard && f.append:
		return errors.New("--append cannot be used with -w -: there is no file to add to")
	case f.file != "":
		return cmp.Or(g.refuse("-w", oneDestination, "pipe"), g.refuse("-w", noDirectory, naming...))
	case f.pipe:
		return cmp.Or(g.refuse("--pipe", oneDestination, "output"), g.refuse("--pipe", noDirectory, append(naming, "delete", "append")...))
	case f.Input.Merge:
		return g.refuse("--merge", "merged inputs have one set of outputs", "keep-dirs")
	}
	return nil
}

func (f *splitFlags) checkType(g given, groupName string) error {
	switch {
	case f.Buckets.Options.Compat && !f.compatApplies():
		return errors.New("--compat needs -y pcap or -y L7, which are all that SplitCap writes")
	case f.outputType.array && f.Limits.FirstBytes == 0 && (f.Limits.FirstPackets == 0 || f.Limits.SnapLength == 0):
		return errors.New("-y npy needs the size of a row: give --first-bytes N, or --first-packets P with --snaplen L")
	case f.outputType.array:
		if err := f.ArrayOptions().Check(); err != nil {
			return fmt.Errorf("-y npy: %w", err)
		}
		return g.refuse("-y npy", "it writes one plain array for each input into the -o directory", "write", "pipe", "append", "compress", "subdirs")
	case g.Changed("layer"):
		return errors.New("--layer needs -y npy; for files of payloads, use -y L7")
	case f.Output.Format.Type == files.Stream && groupName != "session" && groupName != "flow":
		return fmt.Errorf("-s %s cannot be used with -y stream: it writes a file for each TCP direction", groupName)
	case f.Output.Format.Type == files.Stream:
		return g.refuse("-y stream", "only TCP has streams", "all")
	}
	return nil
}

func (f *splitFlags) checkBuckets(groupName string) error {
	b := &f.Buckets
	if err := b.Suit(groupName); err != nil {
		return err
	}
	oneFile := f.file != "" || f.archive != ""
	switch {
	case oneFile && !f.LooksAtBuckets() && (b.Reuse || b.Idle > 0):
		return errors.New("--idle and --reuse have no effect on a single output; give them when splitting into files")
	case f.file != "" && slices.Contains([]string{"seconds", "packets", "bytes"}, groupName) && !f.LooksAtBuckets():
		return fmt.Errorf("-s %s cannot be used with -w, which writes one file; use -o DIR", groupName)
	}
	return nil
}
