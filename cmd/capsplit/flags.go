package main

import (
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split/filter"
)

// sections are the options of a split, in the order of its help.
func (c *commandLine) sections() []section {
	if c.shared == nil {
		c.shared = []section{c.inputFlags(), c.repairFlags(), c.bucketFlags(), c.selectionFlags(), c.trimFlags(), c.outputFlags(), c.reportFlags(), c.tuningFlags()}
	}
	return c.shared
}

func (c *commandLine) inputFlags() section {
	s, o := newSection("Input"), &c.options
	s.option("read", "r", "PATH", "a capture, an archive, a directory, or - for standard input; may repeat", onto(&c.paths))
	s.BoolVar(&o.Recursive, "recursive", false, "also enter subdirectories")
	s.BoolVar(&o.Merge, "merge", false, "read all inputs as one capture, in time order")
	s.option("shard", "", "I/N", "do one Nth of the job; I counts from 0", func(text string) (err error) {
		o.Shard, o.Shards, err = parseShard(text)
		return err
	})
	return s
}

// repairFlags are the options for messy captures, for any command that reads packets.
func (c *commandLine) repairFlags() section {
	s, o := newSection("Repairing (before all else)"), &c.options
	s.BoolVar(&o.Salvage, "salvage", false, "read on after damage, and warn of each hole")
	s.option("shift", "", "[INPUT=]TIME", "move all times, or one input's, as in 2.5s or b.pcap=-2.5s", c.addShift)
	s.optional("reorder", "TIME", repair.DefaultHold.String(), "put packets in time order; a stream's packets wait for TIME (default 2s)", func(text string) (err error) {
		o.Reorder = true
		o.ReorderWait, err = positive(units.Duration)(text)
		return err
	})
	s.optional("dedup", "TIME", repair.DefaultWindow.String(), "drop a packet that repeats one of the last TIME (default 5ms)", func(text string) error {
		window, err := units.Duration(text)
		o.Dedup = max(window, time.Nanosecond) // 0 would turn it off
		return err
	})
	return s
}

func (c *commandLine) addShift(text string) error {
	o, at := &c.options, strings.LastIndexByte(text, '=')
	amount, negative := strings.CutPrefix(strings.ReplaceAll(strings.TrimSpace(text[at+1:]), "−", "-"), "-")
	shift, err := units.Duration(amount)
	if negative {
		shift = -shift
	}
	if at < 0 {
		o.Shift += shift
		return err
	}
	if o.ShiftOf == nil {
		o.ShiftOf = map[string]time.Duration{}
	}
	o.ShiftOf[text[:at]] += shift
	return err
}

func (c *commandLine) bucketFlags() section {
	s, o := newSection("Buckets"), &c.options
	s.option("group", "s", "GROUP", "what each file holds; see Groups (default session)", into(&o.Group, nonEmpty))
	s.BoolVar(&o.All, "all", false, "give a bucket to every packet, ICMP and ARP too")
	s.option("idle", "", "DURATION", "start a new session after this much silence", into(&o.Idle, positive(units.Duration)))
	s.BoolVar(&o.Reuse, "reuse", false, "start a new session when a TCP handshake reuses the ports")
	s.option("tunnel", "", "DEPTH", "inner also enters VXLAN, GTP-U, L2TP and other tunnels over UDP; outer enters nothing", into(&o.Tunnel, nonEmpty))
	s.option("tunnel-port", "", "KIND=N", "also look for a tunnel at this UDP port, as in vxlan=4800", onto(&o.TunnelPorts))
	s.option("key", "", "LIST", "keep networks apart by vlan, vni or interface", onto(&o.Keys))
	return s
}

// selectionFlags are the options that choose packets, for any command that takes them.
func (c *commandLine) selectionFlags() section {
	s, o := newSection("Selecting (repeats of one option are OR, different options are AND)"), &c.options
	s.option("ip", "", "ADDR", "an address or network at either end, such as 10.0.0.0/8", onto(&o.Addresses))
	s.option("port", "", "N", "a port or range at either end, such as 53,8000-8100", onto(&o.Ports))
	s.option("proto", "", "NAME", "a protocol, by name or number", onto(&o.Protocols))
	s.option("since", "", "TIME", "from this time on: RFC 3339, '2024-05-01 12:00' or epoch seconds", into(&o.Since, parseTime))
	s.option("until", "", "TIME", "before this time", into(&o.Until, parseTime))
	s.option("last", "", "DURATION", "from this long before now, such as 10m", into(&o.Last, positive(units.Duration)))
	s.option("community-id", "", "ID", "a session, by its Community ID", onto(&o.CommunityIDs))
	s.option("id", "", "N", "a session, by its number in 'capsplit list'", c.addIDs)
	s.option("packet", "", "N[-M]", "packets, by Wireshark's frame number", onto(&o.Frames))
	s.option("filter", "f", "EXPR", "a tcpdump filter, such as 'tcp port 443 and not net 10.0.0.0/8'", onto(&o.Filters))
	s.option("name", "", "NAME", "sessions with this TLS, QUIC, HTTP or DNS name or one under it, or with a name like '*.xyz'", onto(&o.Names))
	s.option("ja4", "", "HASH", "sessions with this TLS client fingerprint", onto(&o.JA4s))
	s.option("contains", "", "TEXT", `sessions with these bytes in their payload; \xNN is a byte`, onto(&o.Contains))
	s.option("regex", "", "RE", "sessions whose payload matches a regular expression", onto(&o.Regexes))
	s.option("match", "", "FILE", "sessions that a list of indicators or a Suricata or Zeek log selects", onto(&o.Match))
	s.option("hits", "", "FILE", "write a CSV row for each line of --match that hit", into(&o.Hits, nonEmpty))
	s.BoolVar(&o.WholeSessions, "whole-sessions", false, "widen the selection to every packet of the sessions that it touches")
	s.alias("filter-ip", "ip")
	s.alias("filter-port", "port")
	s.alias("filter-proto", "proto")
	return s
}

func (c *commandLine) addIDs(text string) error {
	parsed := filter.Selection{IDs: c.options.IDs}
	err := parsed.AddIDs(text)
	c.options.IDs = parsed.IDs
	return err
}

func parseTime(text string) (time.Time, error) {
	moment, err := filter.ParseTime(text)
	if moment.IsZero() { // which would mean no bound
		moment = moment.Add(time.Nanosecond)
	}
	return moment, err
}

func (c *commandLine) trimFlags() section {
	s, o := newSection("Trimming and hiding"), &c.options
	s.option("min-packets", "", "N", "only buckets with this many packets", into(&o.MinPackets, units.Count))
	s.option("min-bytes", "", "SIZE", "only buckets with this many bytes", into(&o.MinBytes, units.Bytes))
	s.option("first-packets", "", "N", "only the first packets of each bucket", into(&o.FirstPackets, positive(units.Count)))
	s.option("first-bytes", "", "SIZE", "only the first bytes of each bucket", into(&o.FirstBytes, positive(units.Bytes)))
	s.option("snaplen", "", "SIZE", "only the first bytes of each packet", into(&o.SnapLength, units.Bytes))
	s.option("mask", "", "LIST", "zero fields: mac, ip, port, ttl, ipid, seq, window, tcpts, checksum, name; shortcuts is all", onto(&o.Mask))
	s.option("pseudonymize", "", "KEYFILE", "replace IP and MAC addresses with pseudonyms made by this key, and write only headers", into(&o.Pseudonymize, nonEmpty))
	s.alias("pseudonymise", "pseudonymize")
	s.BoolVar(&o.KeepPayloads, "keep-payloads", false, "with --pseudonymize, also write payloads, which hold real addresses and names")
	s.BoolVar(&o.HeadersOnly, "headers-only", false, "cut each packet after its last header")
	s.option("secrets", "", "WHICH", "decryption secrets to keep in pcapng: needed, all or none (default: needed, or all of a whole copy)", into(&o.Secrets, nonEmpty))
	s.BoolVarP(&o.SkipSingle, "skip-single", "z", false, "write nothing if all packets fall in one bucket")
	return s
}

func (c *commandLine) outputFlags() section {
	s, o := newSection("Output"), &c.options
	s.option("output", "o", "DIR", "the output directory (default: the input's name less its extension)", into(&c.directory, nonEmpty))
	s.option("write", "w", "FILE", "write one file, or - for standard output", into(&c.file, nonEmpty))
	s.option("archive", "", "FILE", "store all in one indexed archive, such as day.capz", into(&c.archive, nonEmpty))
	s.option("bundle", "", "FILE", "put the files into one FILE.zip or FILE.tar, or - for a tar stream", into(&c.bundle, nonEmpty))
	s.BoolVar(&c.pipe, "pipe", false, "send each bucket to standard output, after its length in 8 bytes")
	s.option("type", "y", "TYPE", "pcap (default), pcapng, L7 (payloads), stream or conversation (reassembled TCP), or npy (arrays)", into(&o.Type, nonEmpty))
	s.option("layer", "", "LAYER", "where packets start in an array: frame (default), ip, transport or payload", into(&o.Layer, nonEmpty))
	s.option("compress", "", "METHOD", "gzip, zstd or none; best makes a smaller archive, about 100 times more slowly", into(&o.Compress, nonEmpty))
	s.option("prefix", "", "NAME", "begin file names with this, in place of the input's name", into(&o.Prefix, nonEmpty))
	s.BoolVar(&o.KeepDirs, "keep-dirs", false, "mirror the inputs' directories under the output directory")
	s.BoolVar(&o.Subdirs, "subdirs", false, "spread the files over 256 subdirectories")
	s.BoolVarP(&o.Delete, "delete", "d", false, "first delete this input's earlier outputs (also --overwrite)")
	s.alias("overwrite", "delete")
	s.BoolVar(&o.Append, "append", false, "add to this input's earlier outputs")
	s.BoolVar(&o.Compat, "compat", false, "write SplitCap's exact bytes")
	s.BoolVar(&o.NoSecondaryIndex, "no-secondary-index", false, "index only the sessions: a smaller archive with slower queries")
	s.BoolVar(&o.Verify, "verify", false, "read the archive back before it gets its name; use it before you delete an original")
	return s
}

func (c *commandLine) reportFlags() section {
	s, o := newSection("Reporting"), &c.options
	s.option("manifest", "", "FILE", "list each bucket with its file, as CSV or, for a .json name, JSON Lines", into(&o.Manifest, nonEmpty))
	s.option("columns", "", "LIST", "the columns of rows, or +LIST to add some, such as +name,stats", into(&o.Columns, nonEmpty))
	s.option("summary", "", "FILE", "write the account of all packets as JSON", into(&o.Summary, nonEmpty))
	s.option("receipt", "", "FILE", "write the command, the summary and the SHA-256 of each input and output as JSON", into(&o.Receipt, nonEmpty))
	s.BoolVar(&o.Strict, "strict", false, "exit with status 3 after any warning")
	s.BoolVarP(&c.quiet, "quiet", "q", false, "show no progress and no summary")
	s.BoolVarP(&c.verbose, "verbose", "v", false, "report on each input")
	return s
}

func (c *commandLine) tuningFlags() section {
	s, o := newSection("Tuning (none changes the output)"), &c.options
	s.option("threads", "", "N", "how many cores to use (default: all)", into(&o.Threads, hint))
	s.option("max-open", "p", "N", "the most output files open at once", into(&o.MaxOpen, hint))
	s.option("buffer", "b", "SIZE", "SplitCap's buffer hint; capsplit sizes its buffers itself", into(new(int), hint))
	s.option("flush", "", "DURATION", "how soon a packet from a stream reaches its file (default 1s)", into(&o.Flush, positive(units.Duration)))
	s.BoolVar(&o.NoMmap, "no-mmap", false, "read files instead of mapping them")
	s.BoolVar(&o.NoPipeline, "no-pipeline", false, "run the stages in turn")
	s.option("index-dir", "", "DIR", "where sidecars are kept, if not beside their captures (default $CAPSPLIT_INDEX_DIR)", into(&o.IndexDir, nonEmpty))
	return s
}
