package scenario

import (
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// catalog builds the scenarios for one scale.
type catalog struct {
	scale   float64
	samples []workload.Input // captures of a few megabytes, real if the user has some
	seed    *workload.Seed
}

// All returns every scenario, with generated inputs scaled as given.
// Real samples take the place of the generated one, and real traffic is repeated in place of generated traffic.
func All(scale float64, samples, traffic []string) []Scenario {
	c := catalog{scale: scale, seed: &workload.Seed{Captures: traffic}}
	for _, path := range samples {
		c.samples = append(c.samples, workload.Input{Path: path})
	}
	if c.samples == nil {
		c.samples = []workload.Input{c.generated(workload.Brief, 2.5)}
	}
	return slices.Concat(
		inSet(report.EverydaySet, c.everyday()),
		inSet("short", c.shortSessions()),
		inSet("names", c.names()),
		inSet("questions", c.questions()),
		inSet("datasets", c.datasets()),
		inSet("cores", c.cores()),
		inSet("repairs", c.repairs()),
		inSet("stores", c.stores()),
		inSet("classic", c.classic()),
		inSet("large", c.large()),
		inSet("archive", c.archive()),
		inSet("input", c.input()),
		inSet("limits", c.limits()),
		inSet("options", c.options()),
		inSet("tenfold", c.tenfold()),
	)
}

func inSet(set string, scenarios []Scenario) []Scenario {
	for i := range scenarios {
		scenarios[i].Set = set
	}
	return scenarios
}

// classic holds the 17 scenarios of RSplitCap's published report, under its names.
func (c catalog) classic() []Scenario {
	switched := func(action Action, option string) Job {
		return Job{Action: action, Switches: []string{option}}
	}
	all := append(c.onSamples(
		Scenario{Name: "split_session", About: "A file for each session", yardstick: floor(), goals: goals{time: 1.1}},
		Scenario{Name: "split_flow", About: "A file for each direction", Job: Job{Group: "flow"}},
		Scenario{Name: "split_host", About: "A file for each host", Job: Job{Group: "host"}},
		Scenario{Name: "split_hostpair", About: "A file for each pair of hosts", Job: Job{Group: "hostpair"}},
		Scenario{Name: "split_mac", About: "A file for each MAC address", Job: Job{Group: "mac"}},
		Scenario{Name: "split_nosplit", About: "All packets in one file", Job: Job{Group: "nosplit"}},
		Scenario{Name: "filter_ip", About: "The sessions of one address", filter: byAddress},
		Scenario{Name: "filter_port", About: "The sessions on one port", filter: byPort},
		Scenario{Name: "filter_ip_port", About: "The sessions of one address and port", filter: byAddressAndPort},
		Scenario{Name: "split_l7", About: "Each session's payload", Job: Job{Payload: true}},
		Scenario{Name: "archive_create", About: "An archive without secondary indexes", Job: switched(storeAction, "--no-secondary-index")},
		Scenario{Name: "archive_with_index", About: "An archive with all indexes", Job: Job{Action: storeAction}},
		Scenario{Name: "mmap_off", About: "Sessions, by buffered reads", Job: switched(splitAction, "--no-mmap")},
		Scenario{Name: "mmap_on", About: "Sessions, from a mapped file"},
		Scenario{Name: "pipeline_off", About: "Sessions, with the stages in turn", Job: switched(splitAction, "--no-pipeline")},
		Scenario{Name: "pipeline_on", About: "Sessions, with the stages overlapped"},
	), Scenario{Name: "strategy_bssid", About: "A file for each access point", Input: c.generated(workload.Wireless, 16), Job: Job{Group: "bssid"}})
	for i := range all {
		all[i].peers = true
	}
	return all
}

// shortSessions has the jobs in which the cost of a file counts most.
func (c catalog) shortSessions() []Scenario {
	return []Scenario{
		{Name: "folder", About: "A folder of captures with one short session each", Input: c.openings(3), Job: commandJob(splitAction, "-r {keep}/captures -o {out}"),
			hooks: runBefore("-r {in} -o {keep}/captures --prefix a"), yardstick: floor(), goals: goals{time: 3, flat: true}},
		{Name: "pipe", About: "Very many short sessions, to standard output", Input: c.openings(48),
			Job: printingJob(splitAction, "all"+workload.PipeExtension, "-r {in} --pipe"), yardstick: plainSplit(), goals: goals{time: 0.25}},
	}
}

func (c catalog) large() []Scenario {
	sessions := func(name, about string, in workload.Input, most float64) Scenario {
		return Scenario{Name: name, About: about, Input: in, peers: true, yardstick: floor(), goals: goals{time: most, flat: true}}
	}
	whole := Job{Group: "nosplit"}
	return []Scenario{
		sessions("mixed", "Sessions in mixed traffic", c.mixed(), 1.4),
		sessions("small", "Sessions of small packets", c.small(), 2),
		sessions("interleaved", "30,000 sessions open at once", c.generated(workload.Interleaved, 512), 2.5),
		// The peers would take minutes each on the whole of this workload, so they get a quarter.
		{Name: "many", About: "Very many short sessions", Input: c.generated(workload.Many, 200), yardstick: floor(), goals: goals{time: 1.1, flat: true}},
		{Name: "many_peers", About: "A quarter as many short sessions", Input: c.generated(workload.Many, 50), peers: true},
		{Name: "nosplit", About: "All packets in one file", Input: c.mixed(), Job: whole, peers: true,
			yardstick: otherTool(cpName, whole), goals: goals{time: 1, flat: true}},
	}
}

func (c catalog) archive() []Scenario {
	store := Job{Action: storeAction}
	zstd, tcpdump := otherTool(zstdName, store), otherTool(tcpdumpName, scan())
	return []Scenario{
		{Name: "store", About: "An archive of mixed traffic", Input: c.mixed(), Job: store,
			yardstick: zstd, goals: goals{time: 0.5, size: 1, flat: true}},
		{Name: "store_small", About: "An archive of small packets", Input: c.small(), Job: store,
			yardstick: zstd, goals: goals{time: 0.8, size: 0.9, flat: true}},
		{Name: "store_plain", About: "An archive without compression", Input: c.mixed(), Job: Job{Action: storeAction, Options: []string{"--compress", "none"}},
			yardstick: otherTool(cpName, store), goals: goals{time: 1.3, size: 1.008, flat: true}},
		{Name: "query", About: "One port out of an archive", Input: c.mixed(), Job: query(fromArchive), peers: true,
			yardstick: tcpdump},
		{Name: "query_indexed", About: "One port out of an indexed capture", Input: c.mixed(), Job: query(fromIndex),
			yardstick: tcpdump},
		{Name: "index", About: "An index beside a capture", Input: c.mixed(), Job: Job{Action: indexAction}, goals: goals{share: 1}},
	}
}

func (c catalog) input() []Scenario {
	in := func(format workload.Format) workload.Input {
		input := c.medium()
		input.Format = format
		return input
	}
	mapped := yardstick{tool: capsplitName, label: "mapped pcap", input: c.medium()}
	return []Scenario{
		{Name: "split_pcapng", About: "Sessions from pcapng", Input: in(workload.Pcapng), peers: true, yardstick: mapped, goals: goals{time: 1.3, flat: true}},
		{Name: "split_gzip", About: "Sessions from a gzip file", Input: in(workload.Gzip), yardstick: mapped, goals: goals{flat: true}},
		{Name: "split_stdin", About: "Sessions from cat through a pipe", Input: c.medium(), Job: Job{Source: fromPipe}, peers: true,
			yardstick: mapped, goals: goals{time: 1.3, flat: true}},
	}
}

func (c catalog) limits() []Scenario {
	onDisk := c.mixed()
	onDisk.OnDisk = true
	cat := otherTool(catName, Job{Action: readAction})
	return []Scenario{
		{Name: "threads", About: "Sessions on one thread", Input: c.mixed(), Job: Job{Switches: []string{"--threads", "1"}},
			yardstick: yardstick{tool: capsplitName, label: "all threads"}},
		{Name: "open_files", About: "Sessions under ulimit -n 32", Input: c.mixed(), limits: host.Limits{OpenFiles: 32},
			yardstick: yardstick{tool: capsplitName, label: "no limit"}, goals: goals{time: 2, flat: true}},
		{Name: "cold", About: "A scan with a cold page cache", Input: onDisk, Job: scan(), cold: true, yardstick: cat, goals: goals{time: 1.2}},
		{Name: "cold_confined", About: "A cold scan with memory limited to 256 MiB", Input: onDisk, Job: scan(), cold: true,
			limits: host.Limits{MemoryBytes: flatMiB << 20}, yardstick: cat, goals: goals{time: 1.2}},
	}
}

func (c catalog) options() []Scenario {
	option := func(name, words string, rule workload.Rule) Scenario {
		return Scenario{Name: name, About: words, Input: c.medium(), Job: Job{Options: strings.Fields(words)},
			rule: rule, yardstick: plainSplit(), goals: goals{time: 1.5}}
	}
	sessions, anyFile, some := workload.Rule{}, workload.Rule{Group: "any"}, workload.Rule{Subset: true}
	const headerBytes, wholeFrame = 54, 1 << 16

	stream := option("split_stream", "-y stream", workload.Rule{Group: "flow", Content: workload.Streams})
	stream.goals.time = 2
	array := option("npy", "-y npy --layer payload --first-bytes 784", workload.Rule{Content: workload.Rows, Cut: 784})
	array.yardstick, array.goals.time = yardstick{tool: capsplitName, label: "-y L7", job: Job{Payload: true}}, 1
	return []Scenario{
		option("idle", "--idle 60s", anyFile),
		option("reuse", "--reuse", sessions),
		option("tunnel_inner", "--tunnel inner", sessions),
		option("tunnel_outer", "--tunnel outer", sessions),
		option("key", "--key vlan,vni,interface", sessions),
		option("group_bytes", "-s bytes 10M", anyFile),
		option("group_client", "-s client", anyFile),
		option("group_server", "-s server", anyFile),
		option("group_service", "-s service", anyFile),
		option("group_vlan", "-s vlan --all", anyFile),
		option("group_interface", "-s interface", anyFile),
		option("group_shards", "-s shards 16", anyFile),
		option("min_packets", "--min-packets 2", some),
		option("min_bytes", "--min-bytes 1000", some),
		option("first_packets", "--first-packets 20", some),
		// The last packet of a bucket may be cut, so only times and wire lengths are compared.
		option("first_bytes", "--first-bytes 10000", workload.Rule{Subset: true, Skip: wholeFrame}),
		option("mask", "--mask mac,ip,port", workload.Rule{Group: "any", Skip: headerBytes}),
		option("shard", "--shard 0/2", some),
		stream,
		array,
	}
}

func (c catalog) tenfold() []Scenario {
	huge := c.generated(workload.Mixed, 10*1024)
	huge.OnDisk = true
	against := func(job Job, rule workload.Rule) yardstick {
		return yardstick{tool: capsplitName, label: "a tenth", job: job, rule: rule, input: c.mixed()}
	}
	piped, all, some := Job{Source: fromPipe}, workload.Rule{}, workload.Rule{Subset: true}
	// A port recurs as the capture grows, so the query asks for a session by its number.
	session := Job{Action: extractAction, Source: fromArchive, Options: []string{"--id", "777"}}
	return []Scenario{
		{Name: "file_10x", About: "Sessions from ten times the size", Input: huge,
			yardstick: against(Job{}, all), goals: goals{time: 12, memory: 1.2, flat: true}},
		{Name: "stream_10x", About: "Sessions from a stream of ten times the size", Input: huge, Job: piped,
			yardstick: against(piped, all), goals: goals{time: 12, memory: 1.2, flat: true}},
		{Name: "query_10x", About: "One session out of an archive of ten times the size", Input: huge, Job: session,
			rule: some, yardstick: against(session, some)},
	}
}
