package main

import (
	"errors"
	"strings"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/npy"
	"github.com/capsplit/capsplit/internal/units"
)

// outputType is what -y names: the types of file, and arrays.
type outputType struct {
	files.Type
	array bool
}

// splitFlags is the command line of a split. Most flags go straight into the
// job; the other fields are those that only mean something together.
type splitFlags struct {
	job.Job
	directory, file, archive string
	outputType               outputType
	pipe, delete, append     bool
	summary                  string
	quiet, verbose, strict   bool

	// RSplitCap's spellings.
	mode, extract string
	listFlows     bool
}

func (f *splitFlags) sections() []section {
	return []section{
		f.inputFlags(), f.bucketFlags(), selectionFlags(&f.Selection), f.limitFlags(),
		f.outputFlags(), f.reportFlags(), f.tuningFlags(),
	}
}

func (f *splitFlags) inputFlags() section {
	s := newSection("Input")
	s.option("read", "r", "PATH", "a capture, an archive, a directory, or - for standard input; may repeat", func(text string) error {
		path, err := nonEmpty(text)
		f.Input.Paths = append(f.Input.Paths, path)
		return err
	})
	s.BoolVar(&f.Input.Recursive, "recursive", false, "also enter subdirectories")
	s.BoolVar(&f.Input.Merge, "merge", false, "read all inputs as one capture, in time order")
	s.option("shard", "", "I/N", "do one Nth of the job; I counts from 0", into(&f.Shard, parseShard))
	return s
}

func (f *splitFlags) bucketFlags() section {
	s, b := newSection("Buckets"), &f.Buckets
	s.option("group", "s", "GROUP", "what each file holds; see Groups (default session)", into(&b.Group, nonEmpty))
	s.BoolVar(&b.Options.All, "all", false, "give a bucket to every packet, ICMP and ARP too")
	s.option("idle", "", "DURATION", "start a new session after this much silence", into(&b.Idle, positive(units.Duration)))
	s.BoolVar(&b.Reuse, "reuse", false, "start a new session when a TCP handshake reuses the ports")
	s.option("tunnel", "", "DEPTH", "inner also enters VXLAN, Geneve, GTP-U, Teredo and CAPWAP; outer enters nothing",
		into(&b.Tunnel, oneOf([]choice[dissect.Tunnel]{{"inner", dissect.TunnelInner}, {"outer", dissect.TunnelOuter}}...)))
	s.option("key", "", "LIST", "keep networks apart by vlan, vni or interface",
		eachOf(func(key *bool) { *key = true }, []choice[*bool]{{"vlan", &b.Options.VLAN}, {"vni", &b.Options.VNI}, {"interface", &b.Options.Interface}}...))
	return s
}

func (f *splitFlags) limitFlags() section {
	s, l := newSection("Trimming"), &f.Limits
	s.option("min-packets", "", "N", "only buckets with this many packets", into(&l.MinPackets, units.Count))
	s.option("min-bytes", "", "SIZE", "only buckets with this many bytes", into(&l.MinBytes, units.Bytes))
	s.option("first-packets", "", "N", "only the first packets of each bucket", into(&l.FirstPackets, positive(units.Count)))
	s.option("first-bytes", "", "SIZE", "only the first bytes of each bucket", into(&l.FirstBytes, positive(units.Bytes)))
	s.option("snaplen", "", "SIZE", "only the first bytes of each packet", into(&l.SnapLength, units.Bytes))
	s.option("mask", "", "LIST", "zero the fields mac, ip or port, in tunnels too",
		eachOf(func(field dissect.Fields) { l.Mask |= field }, []choice[dissect.Fields]{{"mac", dissect.MaskMAC}, {"ip", dissect.MaskIP}, {"port", dissect.MaskPort}}...))
	s.BoolVarP(&l.SkipSingle, "skip-single", "z", false, "write nothing if all packets fall in one bucket")
	return s
}

func (f *splitFlags) outputFlags() section {
	s, o := newSection("Output"), &f.Output
	s.option("output", "o", "DIR", "the output directory (default: the input's name less its extension)", into(&f.directory, nonEmpty))
	s.option("write", "w", "FILE", "write one file, or - for standard output", into(&f.file, nonEmpty))
	s.option("archive", "", "FILE", "store all in one indexed archive, such as day.capz", into(&f.archive, nonEmpty))
	s.BoolVar(&f.pipe, "pipe", false, "send each bucket to standard output, after its length in 8 bytes")
	s.option("type", "y", "TYPE", "pcap (default), pcapng, L7 (payloads), stream (reassembled TCP) or npy (arrays)",
		into(&f.outputType, oneOf([]choice[outputType]{
			{"pcap", outputType{Type: files.Pcap}}, {"pcapng", outputType{Type: files.Pcapng}}, {"L7", outputType{Type: files.Payload}},
			{"stream", outputType{Type: files.Stream}}, {"npy", outputType{array: true}},
		}...)))
	s.option("layer", "", "LAYER", "where packets start in an array: frame (default), ip, transport or payload", into(&o.Layer, npy.ParseLayer))
	s.option("compress", "", "METHOD", "gzip, zstd or none", into(&o.Format.Compression, oneOf([]choice[files.Compression]{
		{"gzip", files.Gzip}, {"zstd", files.Zstd}, {"none", files.Plain},
	}...)))
	s.option("prefix", "", "NAME", "begin file names with this, in place of the input's name", into(&o.Prefix, parsePrefix))
	s.BoolVar(&o.KeepDirs, "keep-dirs", false, "mirror the inputs' directories under the output directory")
	s.BoolVar(&o.Subdirs, "subdirs", false, "spread the files over 256 subdirectories")
	s.BoolVarP(&f.delete, "delete", "d", false, "first delete this input's earlier outputs (also --overwrite)")
	s.alias("overwrite", "delete")
	s.BoolVar(&f.append, "append", false, "add to this input's earlier outputs")
	s.BoolVar(&f.Buckets.Options.Compat, "compat", false, "write SplitCap's exact bytes")
	s.BoolVar(&o.NoSecondaryIndex, "no-secondary-index", false, "index only the sessions: a smaller archive with slower queries")

	s.option("mode", "", "MODE", "", into(&f.mode, oneOf([]choice[string]{{"split", "split"}, {"archive", "archive"}, {"extract", "extract"}}...)))
	s.option("extract", "", "ID", "", into(&f.extract, nonEmpty))
	s.BoolVar(&f.listFlows, "list-flows", false, "")
	for _, name := range []string{"mode", "extract", "list-flows"} {
		s.Lookup(name).Hidden = true
	}
	return s
}

func parsePrefix(text string) (string, error) {
	if strings.ContainsAny(text, `/\`) {
		return "", errors.New("it begins a file's name, so it cannot hold a slash; name a directory with -o")
	}
	return nonEmpty(text)
}

func (f *splitFlags) reportFlags() section {
	s := newSection("Reporting")
	s.option("manifest", "", "FILE", "list each bucket with its file, as CSV or, for a .json name, JSON Lines", into(&f.Output.Manifest, nonEmpty))
	s.option("summary", "", "FILE", "write the account of all packets as JSON", into(&f.summary, nonEmpty))
	s.BoolVar(&f.strict, "strict", false, "exit with status 3 after any warning")
	s.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress and no summary")
	s.BoolVarP(&f.verbose, "verbose", "v", false, "report on each input")
	return s
}

func (f *splitFlags) tuningFlags() section {
	s, t := newSection("Tuning (none changes the output)"), &f.Tuning
	s.option("threads", "", "N", "how many cores to use (default: all)", into(&t.Threads, hint))
	s.option("max-open", "p", "N", "the most output files open at once", into(&t.OpenFiles, hint))
	s.option("buffer", "b", "SIZE", "SplitCap's buffer hint; capsplit sizes its buffers itself", into(new(int), hint))
	s.option("flush", "", "DURATION", "how soon a packet from a stream reaches its file (default 1s)", into(&t.Flush, positive(units.Duration)))
	s.BoolVar(&f.Input.Read.NoMmap, "no-mmap", false, "read files instead of mapping them")
	s.BoolVar(&t.Serial, "no-pipeline", false, "run the stages in turn")
	return s
}
