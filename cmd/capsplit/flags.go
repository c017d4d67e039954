package main

import (
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split/filter"
)

// sections returns the options of a split, in the order of its help.
func (c *commandLine) sections() []section {
	if c.shared == nil {
		c.shared = []section{
			c.inputFlags(), c.bucketFlags(), c.selectionFlags(), c.outputFlags(), c.trimFlags(),
			c.repairFlags(), c.reportFlags(), c.tuningFlags(), c.splitCapFlags(),
		}
	}
	return c.shared
}

// withReadingFlags returns a command's own sections, followed by those of every command that queries captures.
func (c *commandLine) withReadingFlags(own ...section) []section {
	return append(own,
		c.selectionFlags(),
		c.repairFlags(),
		c.borrow("Input", "read", "recursive", "merge", "index-dir", "tunnel", "tunnel-port"),
		c.borrow("Reporting", "strict", "quiet", "verbose"),
		c.borrow("Tuning", "threads", "no-mmap"),
	)
}

func (c *commandLine) inputFlags() section {
	s, o := newSection("Input"), &c.options
	s.option("read", "r", "PATH", "a capture, archive or directory, or - for standard input; may repeat", appendTo(&c.paths))
	s.BoolVar(&o.Recursive, "recursive", false, "also read subdirectories")
	s.BoolVar(&o.Merge, "merge", false, "read all inputs as one capture, in time order")
	s.option("shard", "", "I/N", "do part I of a job that N machines share; I counts from 0", func(text string) (err error) {
		o.Shard, o.Shards, err = parseShard(text)
		return err
	})
	s.option("index-dir", "", "DIR", "where the indexes of captures are kept (default $CAPSPLIT_INDEX_DIR)", into(&o.IndexDir, nonEmpty))
	return s
}

func (c *commandLine) repairFlags() section {
	s, o := newSection("Repairing the input"), &c.options
	s.BoolVar(&o.Salvage, "salvage", false, "skip damaged parts, with a warning for each")
	s.option("shift", "", "[INPUT=]TIME", "move all times, or one input's, as in 2.5s or b.pcap=-2.5s", c.addShift)
	s.optional("reorder", "TIME", repair.DefaultHold.String(), "sort packets by time; from a pipe, hold each for TIME (default 2s)", func(text string) (err error) {
		o.Reorder = true
		o.ReorderWait, err = positive(units.Duration)(text)
		return err
	})
	s.optional("dedup", "TIME", repair.DefaultWindow.String(), "drop copies of a packet that come within TIME (default 5ms)", func(text string) error {
		window, err := units.Duration(text)
		o.Dedup = max(window, time.Nanosecond) // 0 would turn it off
		return err
	})
	return s
}

// addShift takes "TIME" or "INPUT=TIME". Repeated shifts add up.
func (c *commandLine) addShift(text string) error {
	o := &c.options
	equals := strings.LastIndexByte(text, '=')
	// A time that was copied from a document may have a typographic minus.
	signed := strings.ReplaceAll(strings.TrimSpace(text[equals+1:]), "−", "-")
	amount, negative := strings.CutPrefix(signed, "-")
	shift, err := units.Duration(amount)
	if negative {
		shift = -shift
	}
	if equals < 0 {
		o.Shift += shift
		return err
	}
	if o.ShiftOf == nil {
		o.ShiftOf = map[string]time.Duration{}
	}
	o.ShiftOf[text[:equals]] += shift
	return err
}

func (c *commandLine) bucketFlags() section {
	s, o := newSection("Splitting (each bucket of packets becomes a file)"), &c.options
	s.option("group", "s", "GROUP", "what a bucket is: session (default), host, or another group", into(&o.Group, nonEmpty))
	s.BoolVar(&o.All, "all", false, "also keep the packets that fit no bucket, such as ICMP and ARP")
	s.option("idle", "", "DURATION", "start a new session after this much silence", into(&o.Idle, positive(units.Duration)))
	s.option("active", "", "DURATION", "start a new session this long after the start of the last", into(&o.Active, positive(units.Duration)))
	s.BoolVar(&o.Reuse, "reuse", false, "start a new session when a TCP handshake reuses the ports")
	s.option("tunnel", "", "DEPTH", "inner: also look inside VXLAN, GTP-U and other UDP tunnels; outer: inside none", into(&o.Tunnel, nonEmpty))
	s.option("tunnel-port", "", "KIND=N", "also look for a tunnel at this UDP port, as in vxlan=4800", appendTo(&o.TunnelPorts))
	s.option("key", "", "LIST", "tell equal addresses apart by vlan, vni or interface", appendTo(&o.Keys))
	return s
}

func (c *commandLine) selectionFlags() section {
	s, o := newSection("Selecting (every option must match, with any one of its values)"), &c.options
	s.option("ip", "", "ADDR", "an address or network at either end, such as 10.0.0.0/8", appendTo(&o.Addresses))
	s.option("port", "", "N", "a port or range at either end, such as 53,8000-8100", appendTo(&o.Ports))
	s.option("proto", "", "NAME", "a protocol, by name or number", appendTo(&o.Protocols))
	s.option("since", "", "TIME", "from this time on: RFC 3339, '2024-05-01 12:00' or epoch seconds", into(&o.Since, parseTime))
	s.option("until", "", "TIME", "before this time", into(&o.Until, parseTime))
	s.option("last", "", "DURATION", "from this long before now, such as 10m", into(&o.Last, positive(units.Duration)))
	s.option("community-id", "", "ID", "a session, by its Community ID", appendTo(&o.CommunityIDs))
	s.option("id", "", "N", "a session, by its number in 'capsplit list'", c.addIDs)
	s.option("packet", "", "N[-M]", "packets, by Wireshark's frame number", appendTo(&o.Frames))
	s.option("filter", "f", "EXPR", "a tcpdump filter, such as 'tcp port 443 and not net 10.0.0.0/8'", appendTo(&o.Filters))
	s.option("name", "", "NAME", "sessions with this domain in TLS, QUIC, HTTP or DNS; a pattern such as '*.xyz' works", appendTo(&o.Names))
	s.option("ja4", "", "HASH", "sessions with this TLS client fingerprint", appendTo(&o.JA4s))
	s.option("app", "", "NAME", "sessions that speak this protocol on any port, such as ssh,smb", appendTo(&o.Apps))
	s.option("contains", "", "TEXT", `sessions with these bytes in their payload; \xNN is a byte`, appendTo(&o.Contains))
	s.option("regex", "", "RE", "sessions whose payload matches a regular expression", appendTo(&o.Regexes))
	s.option("match", "", "FILE", "sessions named in a list of indicators, or a Suricata or Zeek log", appendTo(&o.Match))
	s.option("hits", "", "FILE", "write a CSV row for each line of --match that matched", into(&o.Hits, nonEmpty))
	s.option("exclude", "", "FILE", "leave out what --match FILE would select", appendTo(&o.Exclude))
	s.option("where", "", "EXPR", "sessions by the columns of list, such as 'duration > 10m and app != tls'", appendTo(&o.Where))
	s.BoolVar(&o.Related, "related", false, "add what belongs with a selected session: FTP's data, a call's audio, ICMP errors, DNS")
	s.BoolVar(&o.WholeSessions, "whole-sessions", false, "keep all of each session that has a selected packet")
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

func (c *commandLine) trimFlags() section {
	s, o := newSection("Trimming and hiding"), &c.options
	s.option("min-packets", "", "N", "only buckets with at least this many packets", into(&o.MinPackets, units.Count))
	s.option("min-bytes", "", "SIZE", "only buckets with at least this many bytes", into(&o.MinBytes, units.Bytes))
	s.option("first-packets", "", "N", "only the first packets of each bucket", into(&o.FirstPackets, positive(units.Count)))
	s.option("first-bytes", "", "SIZE", "only the first bytes of each bucket", into(&o.FirstBytes, positive(units.Bytes)))
	s.option("snaplen", "", "SIZE", "only the first bytes of each packet", into(&o.SnapLength, units.Bytes))
	s.option("mask", "", "LIST", "zero mac, ip, port, ttl, ipid, seq, window, tcpts, checksum, name, or shortcuts (all)", appendTo(&o.Mask))
	s.option("pseudonymize", "", "KEYFILE", "replace IP and MAC addresses using this key, and write only headers", into(&o.Pseudonymize, nonEmpty))
	s.alias("pseudonymise", "pseudonymize")
	s.BoolVar(&o.KeepPayloads, "keep-payloads", false, "with --pseudonymize, also write payloads, which hold real addresses and names")
	s.BoolVar(&o.Decap, "decap", false, "write the innermost frame, without the headers of its tunnels")
	s.BoolVar(&o.HeadersOnly, "headers-only", false, "cut each packet after its last header")
	s.option("secrets", "", "WHICH", "the decryption keys that pcapng output keeps: needed, all or none", into(&o.Secrets, nonEmpty))
	return s
}

func (c *commandLine) outputFlags() section {
	s, o := newSection("Output"), &c.options
	s.option("output", "o", "DIR", "the output directory (default: the input's name without its extension)", into(&c.directory, nonEmpty))
	s.option("write", "w", "FILE", "write one file, or - for standard output", into(&c.file, nonEmpty))
	s.option("archive", "", "FILE", "store the packets in one indexed archive, such as day.capz", into(&c.archive, nonEmpty))
	s.option("bundle", "", "FILE", "put the files into one FILE.zip or FILE.tar, or - for a tar stream", into(&c.bundle, nonEmpty))
	s.BoolVar(&c.pipe, "pipe", false, "send each file to standard output, after its length in 8 bytes")
	s.option("type", "y", "TYPE", "pcap (default), pcapng, L7 (payloads), stream or conversation (TCP), npy", into(&o.Type, nonEmpty))
	s.option("layer", "", "LAYER", "where packets start in -y npy: frame (default), ip, transport or payload", into(&o.Layer, nonEmpty))
	s.option("compress", "", "METHOD", "gzip, zstd or none; for an archive also best, which is smaller and slower", into(&o.Compress, nonEmpty))
	s.option("prefix", "", "NAME", "begin file names with this, in place of the input's name", into(&o.Prefix, nonEmpty))
	s.BoolVar(&o.KeepDirs, "keep-dirs", false, "mirror the inputs' directories under the output directory")
	s.BoolVar(&o.Subdirs, "subdirs", false, "spread the files over 256 subdirectories")
	s.BoolVarP(&o.Delete, "delete", "d", false, "replace this input's earlier outputs (also --overwrite)")
	s.alias("overwrite", "delete")
	s.BoolVar(&o.Append, "append", false, "add to this input's earlier outputs")
	s.BoolVar(&o.Verify, "verify", false, "read the new archive back to check it; use it before you delete an original")
	return s
}

func (c *commandLine) reportFlags() section {
	s, o := newSection("Reporting"), &c.options
	s.option("manifest", "", "FILE", "write a row for each file, as CSV, or as JSON Lines to FILE.json", into(&o.Manifest, nonEmpty))
	s.option("columns", "", "LIST", "the columns of each row; +LIST adds to the usual ones, as in +name,stats", into(&o.Columns, nonEmpty))
	s.option("summary", "", "FILE", "write the counts of packets read, written and left out, as JSON", into(&o.Summary, nonEmpty))
	s.option("receipt", "", "FILE", "write the command and the SHA-256 of each input and output, as JSON", into(&o.Receipt, nonEmpty))
	s.BoolVar(&o.Strict, "strict", false, "exit with status 3 after any warning")
	s.BoolVarP(&c.quiet, "quiet", "q", false, "show no progress and no summary")
	s.BoolVarP(&c.verbose, "verbose", "v", false, "report on each input")
	return s
}

func (c *commandLine) tuningFlags() section {
	s, o := newSection("Tuning (the same packets are written)"), &c.options
	s.advanced = true
	s.option("threads", "", "N", "how many cores to use (default: all)", into(&o.Threads, parseHint))
	s.option("max-open", "p", "N", "the most output files open at once", into(&o.MaxOpen, parseHint))
	s.option("flush", "", "DURATION", "how soon a packet from a stream reaches its file (default 1s)", into(&o.Flush, positive(units.Duration)))
	s.BoolVar(&o.NoMmap, "no-mmap", false, "read files instead of mapping them into memory")
	s.BoolVar(&o.NoPipeline, "no-pipeline", false, "run every stage on one thread")
	s.BoolVar(&o.NoSecondaryIndex, "no-secondary-index", false, "index only sessions, not addresses, ports or names; queries are slower")
	return s
}

func (c *commandLine) splitCapFlags() section {
	s, o := newSection("For SplitCap's command lines"), &c.options
	s.advanced = true
	s.BoolVar(&o.Compat, "compat", false, "write SplitCap's exact bytes")
	s.BoolVarP(&o.SkipSingle, "skip-single", "z", false, "write nothing if all packets would go to one file")
	s.option("buffer", "b", "SIZE", "accepted and ignored", into(new(int), parseHint))
	return s
}
