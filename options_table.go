package capsplit

import (
	"time"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files"
)

// An operation is a method of Input. A set of them is their sum.
type operation uint16

const (
	opSplit operation = 1 << iota
	opWrite
	opStore
	opBundle
	opPipe
	opPackets
	opSessions
	opList
	opInfo
	opDataset
	opJoin
	opRecord
	opIndex
	opVerify
	opRecover

	// formats write files of a type that the user chooses.
	formats = opSplit | opWrite | opBundle | opPipe
	// writes have an output for packets, and a report on it.
	writes = formats | opStore
	// yields give packets, to an output or to the caller.
	yields = writes | opPackets
	// tracks can tell where sessions end, and how large they are.
	tracks = yields | opSessions | opList | opDataset
	// selects take every selection.
	selects = tracks | opInfo
	// reads dissect packets.
	reads = selects | opRecord
	// archives write an archive.
	archives = opStore | opRecord | opRecover

	everyOperation = ^operation(0)
)

// operations has the name of each in messages, and the kind of its output.
var operations = map[operation]struct {
	name string
	kind job.Kind
}{
	opSplit: {"-o", job.ToDirectory}, opWrite: {"-w", job.ToFile}, opStore: {"--archive", job.ToArchive},
	opBundle: {"--bundle", job.ToBundle}, opPipe: {"--pipe", job.ToPipe}, opPackets: {"Packets", job.ToSink},
	opSessions: {name: "Sessions"}, opList: {name: "list"}, opInfo: {name: "info"},
	opDataset: {name: "dataset"}, opJoin: {name: "--join"}, opRecord: {"record", job.ToArchive},
	opIndex: {name: "index"}, opVerify: {name: "verify"}, opRecover: {"recover", job.ToArchive},
}

// table has a row for each field of Options: its flag, the operations that take it,
// and how its value gets into the job. Rules about several options are in Job.Prepare.
func (o *Options) table(j *job.Job) []option {
	in, selection, wanted, buckets, limits, out := &j.Input, &j.Selection, &j.Limits.Wanted, &j.Buckets, &j.Limits, &j.Output
	return []option{
		value("-recursive", everyOperation, o.Recursive, &in.Recursive),
		value("--merge", reads, o.Merge, &in.Merge),
		value("--salvage", reads, o.Salvage, &in.Salvage),
		value("--shift", reads, o.Shift, &in.Shift),
		custom("--shift", reads, o.ShiftOf != nil, func() error { in.ShiftOf = o.ShiftOf; return nil }),
		value("--reorder", reads, o.Reorder, &in.Reorder),
		amount("--reorder", reads, o.ReorderWait, &in.Hold),
		amount("--dedup", reads, o.Dedup, &in.Dedup),
		keyword("--tunnel", reads, o.Tunnel, &buckets.Tunnel, tunnelDepths),
		custom("--tunnel-port", reads, o.TunnelPorts != nil, func() error { return addTunnelPorts(buckets, o.TunnelPorts) }),

		anyOf("-ip", reads, o.Addresses, selection.AddNetworks),
		anyOf("-port", reads, o.Ports, selection.AddPorts),
		anyOf("--proto", reads, o.Protocols, selection.AddProtocols),
		anyOf("-f", reads, o.Filters, selection.SetExpression),
		custom("--since", reads, !o.Since.IsZero(), func() error { return selection.SetTimes(o.Since, o.Until) }),
		custom("--until", reads, !o.Until.IsZero(), func() error { return selection.SetTimes(o.Since, o.Until) }),
		custom("--last", selects, o.Last != 0, func() error { return o.setLast(j) }),
		anyOf("--community-id", selects, o.CommunityIDs, selection.AddCommunityIDs),
		anyOf("--id", selects, o.IDs, appendTo(&selection.IDs)),
		anyOf("--packet", selects, o.Frames, selection.AddPackets),
		anyOf("--name", selects, o.Names, wanted.Names.AddNames),
		anyOf("--ja4", selects, o.JA4s, wanted.JA4s.AddJA4s),
		anyOf("--app", selects, o.Apps, wanted.Apps.Add),
		anyOf("--contains", selects, o.Contains, wanted.AddText),
		anyOf("--regex", selects, o.Regexes, wanted.AddRegex),
		anyOf("--match", selects, o.Match, appendTo(&wanted.Lists)),
		value("--hits", selects, o.Hits, &wanted.Hits),
		anyOf("--exclude", selects, o.Exclude, appendTo(&wanted.Excluded)),
		anyOf("--where", selects, o.Where, limits.Where.Add),
		value("--related", selects, o.Related, &limits.Related),
		value("--whole-sessions", selects, o.WholeSessions, &limits.WholeSessions),

		value("-s", yields|opList|opDataset, o.Group, &buckets.Group),
		value("--all", yields|opList|opDataset, o.All, &buckets.Options.All),
		custom("--key", yields|opList, o.Keys != nil, func() error { return addKeys(buckets, o.Keys) }),
		amount("--idle", tracks|opRecord, o.Idle, &buckets.Idle),
		amount("--active", tracks|opRecord, o.Active, &buckets.Active),
		value("--reuse", tracks, o.Reuse, &buckets.Reuse),
		value("--min-packets", tracks, o.MinPackets, &limits.MinPackets),
		value("--min-bytes", tracks, o.MinBytes, &limits.MinBytes),
		value("-z", yields, o.SkipSingle, &limits.SkipSingle),
		value("--shard", yields|opDataset, o.Shard, &j.Shard.Index),
		value("--shard", yields|opDataset, o.Shards, &j.Shard.Count),

		value("--first-packets", yields|opRecord, o.FirstPackets, &limits.FirstPackets),
		value("--first-bytes", yields|opRecord, o.FirstBytes, &limits.FirstBytes),
		value("--snaplen", yields|opRecord, o.SnapLength, &limits.SnapLength),
		custom("--mask", yields|opRecord|opDataset, o.Mask != nil, func() error { return addMask(limits, o.Mask) }),
		value("--decap", yields|opRecord, o.Decap, &limits.Decap),
		value("--headers-only", yields|opRecord, o.HeadersOnly, &limits.HeadersOnly),
		value("--pseudonymize", yields|opRecord, o.Pseudonymize, &limits.KeyFile),
		value("--keep-payloads", yields|opRecord, o.KeepPayloads, &limits.KeepPayloads),
		keyword("--secrets", writes|opRecord, o.Secrets, &out.Secrets, secretsChoices),

		keyword("-y", formats, o.Type, &out.Type, fileTypes),
		custom("--layer", formats, o.Layer != "", func() error { out.HasLayer = true; return choose(&out.Layer, o.Layer, layers) }),
		value("--compat", formats, o.Compat, &out.Format.Compat),
		keyword("--compress", formats|archives, o.Compress, &out.Compression, compressions),
		value("--prefix", opSplit|opBundle, o.Prefix, &out.Prefix),
		value("--keep-dirs", opSplit|opBundle, o.KeepDirs, &out.KeepDirs),
		value("--subdirs", opSplit|opBundle, o.Subdirs, &out.Subdirs),
		custom("-d", writes&^opPipe|opDataset|opJoin|opRecover, o.Delete, func() error { return setEarlier(out, files.Delete) }),
		custom("--append", opSplit|opWrite, o.Append, func() error { return setEarlier(out, files.Append) }),

		value("--no-secondary-index", archives|opIndex, o.NoSecondaryIndex, &out.NoSecondaryIndex),
		value("--verify", archives, o.Verify, &out.Verify),
		value("--index-dir", everyOperation, o.IndexDir, &out.IndexDir),

		// The methods that give rows read these themselves.
		value("--format", opList|opInfo, o.Format, new(string)),
		value("--sort", opList|opSessions, o.Sort, new(string)),
		custom("--limit", opList|opSessions, o.Limit != nil, func() error { return checkNotNegative(*o.Limit) }),

		value("--manifest", writes, o.Manifest, &out.Manifest),
		value("--columns", writes|opList|opSessions|opDataset, o.Columns, &limits.Columns),
		value("--summary", writes|opDataset|opJoin|opRecord, o.Summary, &out.Summary),
		value("--receipt", writes|opDataset, o.Receipt, &out.Receipt),
		value("--strict", everyOperation, o.Strict, new(bool)),

		amount("--threads", everyOperation, o.Threads, &j.Tuning.Threads),
		amount("-p", everyOperation, o.MaxOpen, &j.Tuning.OpenFiles),
		amount("--flush", everyOperation, o.Flush, &j.Tuning.Flush),
		value("--no-mmap", everyOperation, o.NoMmap, &in.Read.NoMmap),
		value("--no-pipeline", everyOperation, o.NoPipeline, &j.Tuning.Serial),
	}
}

var (
	tunnelDepths   = choices[dissect.Tunnel]{{"inner", dissect.TunnelInner}, {"outer", dissect.TunnelOuter}}
	secretsChoices = choices[job.Secrets]{{"needed", job.NeededSecrets}, {"all", job.AllSecrets}, {"none", job.NoSecrets}}
	layers         = choices[dataset.Layer]{{"frame", dataset.Frame}, {"ip", dataset.IP}, {"transport", dataset.Transport}, {"payload", dataset.Payload}}
	compressions   = choices[job.Compression]{{"gzip", job.Gzip}, {"zstd", job.Zstd}, {"none", job.Uncompressed}, {"best", job.Best}}
	fileTypes      = choices[job.FileType]{
		{"pcap", job.Pcap}, {"pcapng", job.Pcapng}, {"L7", job.Payloads}, {"stream", job.Streams}, {"npy", job.Arrays}, {"conversation", job.Conversations},
	}
)

func (o *Options) setLast(j *job.Job) error {
	if !o.Since.IsZero() {
		return predicate("cannot be used with --since: each says when the selection begins")
	}
	if err := checkNotNegative(o.Last); err != nil {
		return err
	}
	return j.Selection.SetTimes(time.Now().Add(-o.Last), o.Until)
}

func setEarlier(out *job.Output, earlier files.Earlier) error {
	if out.Earlier != files.Refuse {
		return predicate("cannot be used with -d: earlier outputs are either replaced or added to")
	}
	out.Earlier = earlier
	return nil
}

func addTunnelPorts(buckets *job.Buckets, lists []string) error {
	for _, word := range words(lists) {
		port, err := dissect.ParseTunnelPort(word)
		if err != nil {
			return err
		}
		buckets.TunnelPorts = append(buckets.TunnelPorts, port)
	}
	return nil
}

func addKeys(buckets *job.Buckets, lists []string) error {
	keys := choices[*bool]{{"vlan", &buckets.Options.VLAN}, {"vni", &buckets.Options.VNI}, {"interface", &buckets.Options.Interface}}
	for _, word := range words(lists) {
		var key *bool
		if err := choose(&key, word, keys); err != nil {
			return err
		}
		*key = true
	}
	return nil
}

func addMask(limits *job.Limits, lists []string) error {
	for _, word := range words(lists) {
		field, err := dissect.ParseField(word)
		if err != nil {
			return err
		}
		limits.Mask |= field
	}
	return nil
}
