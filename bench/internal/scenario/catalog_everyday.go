package scenario

import (
	"context"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// everyday has the jobs that users wait for, on repeated traffic. Each is timed beside the
// fastest other tool for it or, if there is none, beside capsplit's own nearest job.
func (c catalog) everyday() []Scenario {
	all := []Scenario{{Name: "real", About: "Split into sessions", Input: c.real(), peers: true, yardstick: floor(), goals: goals{time: 1.3, flat: true}}}
	for _, p := range slices.Concat(filtering(), editing(), searching(c.scaled(100_000, 10)), decompressing(), storing(), programming()) {
		all = append(all, p.scenario(c))
	}
	return all
}

// Parts of scripts.
const (
	toCapture = " -w {out}/out.pcap"
	toRows    = " --format csv > {out}/" + rowsFile
	toCount   = " > {out}/" + countFile
	tcpdump   = "{tcpdump} -Z root" // or root's tcpdump becomes a user that cannot write the output
	webPort   = 443
)

var (
	asArchive = form{".capz", "{capsplit} {in} --archive {form}"}
	asStore   = form{".store", "{capsplit} record {form} {in} --rotate 8M"}
	asZstd    = form{".zst", "{zstd} -1 < {in} > {form}"}
)

func filtering() []pairing {
	const expression = " 'tcp[tcpflags] & tcp-syn != 0 or (udp and not port 53 and len > 500)'"
	return []pairing{
		{name: "port", about: "Filter by port", goal: 0.5, port: webPort,
			ours: "{capsplit} {in} -port {port}" + toCapture,
			peer: "tcpdump", theirs: tcpdump + " -r {in}" + toCapture + " port {port}"},
		{name: "expression", about: "Filter by an expression", goal: 0.5, rule: workload.Rule{Subset: true}, hooks: hooks{verify: keepsAsManyPackets},
			ours: "{capsplit} {in} -f" + expression + toCapture,
			peer: "tcpdump", theirs: tcpdump + " -r {in}" + toCapture + expression},
		{name: "pcapng", about: "Filter pcapng", goal: 0.5, port: webPort, form: form{".pcapng", "{editcap} -F pcapng {in} {form}"},
			ours: "{capsplit} {form} -port {port} -w {out}/out.pcapng",
			peer: "tcpdump", theirs: tcpdump + " -r {form}" + toCapture + " port {port}"},
		{name: "stdin", about: "Filter in a pipe", goal: 0.6, port: webPort,
			ours: "{cat} {in} | {capsplit} -port {port} -w - | {cat} > {out}/out.pcap",
			peer: "tcpdump", theirs: "{cat} {in} | " + tcpdump + " -r - -w - port {port} | {cat} > {out}/out.pcap"},
	}
}

func editing() []pairing {
	const editcap = "{editcap} -F pcap "
	key := strings.Repeat("5a", 32)
	writeKey := func(_ context.Context, t *trial) error { return t.keep("case.key", key) }
	taps := form{".taps", "{capsplit} {in} -s shards 8 --all -o {form}"}
	unsorted := form{".unsorted.pcap", "{capsplit} {in} -s shards 8 --all -o {keep}/taps && {mergecap} -a -F pcap -w {form} {keep}/taps/*"}
	return []pairing{
		{name: "seconds", about: "Slice by time", goal: 0.5, hooks: hooks{verify: writesAsManyFiles},
			ours: "{capsplit} {in} -s seconds 1 -o {out}",
			peer: "editcap", theirs: editcap + "-i 1 {in} {out}/out.pcap"},
		{name: "packets", about: "Slice by count", goal: 0.5, hooks: hooks{verify: writesAsManyFiles},
			ours: "{capsplit} {in} -s packets 10000 -o {out}",
			peer: "editcap", theirs: editcap + "-c 10000 {in} {out}/out.pcap"},
		{name: "merge", about: "Merge 8 captures", goal: 0.5, form: taps, hooks: hooks{verify: isInOrder},
			ours: "{capsplit} {form} --merge" + toCapture,
			peer: "mergecap", theirs: "{mergecap} -F pcap" + toCapture + " {form}/*"},
		{name: "snaplen", about: "Truncate packets", goal: 0.5, rule: workload.Rule{Cut: 96},
			ours: "{capsplit} {in} --snaplen 96" + toCapture,
			peer: "editcap", theirs: editcap + "-s 96 {in} {out}/out.pcap"},
		{name: "dedup", about: "Remove duplicates", goal: 0.25, rule: workload.Rule{Repeats: dedupWindow},
			ours: "{capsplit} {in} --dedup" + toCapture,
			peer: "editcap", theirs: editcap + "-d {in} {out}/out.pcap"},
		{name: "reorder", about: "Sort by time", goal: 0.25, form: unsorted, hooks: hooks{verify: isInOrder},
			ours: "{capsplit} {form} --reorder" + toCapture,
			peer: "reordercap", theirs: "{reordercap} {form} {out}/out.pcap"},
		{name: "salvage", about: "Copy, looking for damage", goal: 0.35,
			ours: "{capsplit} {in} --salvage" + toCapture,
			peer: "pcapfix", theirs: "{pcapfix} -k -o {out}/out.pcap {in}"},
		// Frames change, so times and wire lengths are compared.
		{name: "pseudonyms", about: "Pseudonymize addresses", goal: 0.5, rule: workload.Rule{Skip: 1 << 20}, hooks: hooks{setup: writeKey, verify: changesAddresses},
			ours: "{capsplit} {in} --pseudonymize {keep}/case.key --keep-payloads" + toCapture,
			peer: "traceanon", theirs: "{traceanon} -s -d -c " + key[:32] + " pcapfile:{in} pcapfile:{out}/out.pcap"},
	}
}

func searching(feedLength int) []pairing {
	const agent, noMatch = " 'user-agent: [a-z]+/[0-9]'", " || [ $? = 1 ]"
	// capsplit keeps the whole session of a match, where ngrep keeps the packet.
	holding := func(text string) workload.Rule { return workload.Rule{Text: text, AtLeast: true} }
	// Sessions other than DNS may have the name too.
	named := workload.Rule{AtLeast: true}
	return []pairing{
		{name: "list", about: "List sessions", goal: 0.35, text: true,
			ours: "{capsplit} list {in}" + toRows, hooks: hooks{verify: hasEverySession},
			peer: "nfpcapd", theirs: "{nfpcapd} -r {in} -w {out}",
			theirHooks: &hooks{readBack: "{nfdump} -R {out} -I | sed -n 's/^Packets: //p'", verify: countsPackets}},
		{name: "streams", about: "Reassemble TCP streams", goal: 0.5, text: true, hooks: hooks{verify: hasAFileForEachStream},
			ours: "{capsplit} {in} -y stream -o {out}",
			peer: "tcpflow", theirs: "{tcpflow} -r {in} -o {out}"},
		{name: "contains", about: "Search for a text", goal: 0.5, rule: holding(workload.CommonText), hooks: hooks{verify: leavesPacketsOut},
			ours: "{capsplit} {in} --contains " + workload.CommonText + toCapture,
			peer: "ngrep", theirs: "{ngrep} -q -I {in} -O {out}/out.pcap " + workload.CommonText + noMatch},
		{name: "regex", about: "Search for a pattern", goal: 0.5, rule: holding(workload.CommonAgent), hooks: hooks{verify: leavesPacketsOut},
			ours: "{capsplit} {in} --regex '(?i)'" + strings.TrimSpace(agent) + toCapture,
			peer: "ngrep", theirs: "{ngrep} -q -i -I {in} -O {out}/out.pcap" + agent + noMatch},
		{name: "feed", about: "Match a feed of indicators in an archive", goal: 0.25, form: asArchive,
			filter: byRareSession, rule: named, hooks: hooks{setup: indicators(feedLength), verify: keepsAsManyPackets},
			ours: "{capsplit} {form} --match {keep}/indicators.txt" + toCapture,
			peer: "capsplit (capture)", theirs: "{capsplit} {in} --match {keep}/indicators.txt" + toCapture},
		{name: "store_list", about: "List a store", goal: 1.5, form: asStore, theirForm: asArchive, text: true, hooks: hooks{verify: hasEverySession},
			ours: "{capsplit} list {form}" + toRows,
			peer: "capsplit (archive)", theirs: "{capsplit} list {form}" + toRows},
		{name: "store_name", about: "Find a name in a store", goal: 1.3, form: asStore, theirForm: asArchive,
			filter: byRareSession, rule: named, hooks: hooks{verify: keepsAsManyPackets},
			ours: "{capsplit} {form} --name {name}" + toCapture,
			peer: "capsplit (archive)", theirs: "{capsplit} {form} --name {name}" + toCapture},
	}
}

func decompressing() []pairing {
	filter := func(name string, compressed form, tool, options string, goal float64, slow bool) pairing {
		return pairing{name: name, about: "Filter " + name, goal: goal, port: webPort, form: compressed, slow: slow,
			ours: "{capsplit} {form} -port {port}" + toCapture,
			peer: tool + " | tcpdump", theirs: "{" + tool + "} " + options + " {form} | " + tcpdump + " -r -" + toCapture + " port {port}"}
	}
	return []pairing{
		filter("gzip", form{".gz", "{pigz} < {in} > {form}"}, "igzip", "-dc", 0.5, false),
		filter("zstd", asZstd, "zstd", "-dc", 0.5, false),
		filter("xz", form{".xz", "{xz} -1 -T2 < {in} > {form}"}, "xz", "-T0 -dc", 1, true),
		filter("bzip2", form{".bz2", "{lbzip2} < {in} > {form}"}, "lbzip2", "-dc", 1, true),
	}
}

func storing() []pairing {
	const fastZstd = "{zstd} -q -1 -T0 {in} -o {out}/out.zst"
	return []pairing{
		{name: "write_gzip", about: "Write gzip", goal: 0.5, size: 1.1,
			ours: "{capsplit} {in} -w {out}/out.pcap.gz",
			peer: "pigz -1", theirs: "{pigz} -1 < {in} > {out}/out.gz"},
		{name: "write_zstd", about: "Write zstd", goal: 0.8, size: 1.05,
			ours: "{capsplit} {in} -w {out}/out.pcap.zst",
			peer: "zstd -1 -T0", theirs: fastZstd},
		{name: "archive_real", about: "Store an archive", goal: 0.8, size: 1.05,
			ours: "{capsplit} {in} --archive {out}/all.capz",
			peer: "zstd -1 -T0", theirs: fastZstd},
		{name: "archive_best", about: "Store with --compress best", goal: 1.5, size: 1.05, slow: true,
			ours: "{capsplit} {in} --archive {out}/all.capz --compress best",
			peer: "zstd -9 -T0", theirs: "{zstd} -q -9 -T0 {in} -o {out}/out.zst"},
		{name: "restore", about: "Restore an archive", goal: 1, form: asArchive, theirForm: asZstd,
			ours: "{capsplit} {form}" + toCapture,
			peer: "zstd -d", theirs: "{zstd} -q -d {form} -o {out}/out.pcap"},
		{name: "bundle", about: "Split into one zip", goal: 2, rule: workload.Rule{Group: "session"}, theirRule: &workload.Rule{},
			ours: "{capsplit} {in} --bundle {out}/all.zip",
			peer: "cp", theirs: "{cp} --reflink=never {in} {out}/out.pcap"},
		{name: "split_zstd", about: "Split into zstd files", goal: 1.5, rule: workload.Rule{Group: "session"},
			ours: "{capsplit} {in} -o {out} --compress zstd",
			peer: "capsplit (plain)", theirs: "{capsplit} {in} -o {out}"},
	}
}

func programming() []pairing {
	const python = "PYTHONPATH={checkout}/python/src CAPSPLIT_PROGRAM={capsplit} {python3} -B -c "
	return []pairing{
		{name: "go_packets", about: "Read payloads in Go", goal: 0.5, text: true, hooks: hooks{verify: countsPayloadBytes},
			ours: "{payloads} capsplit {in}" + toCount,
			peer: "gopacket", theirs: "{payloads} gopacket {in}" + toCount},
		{name: "py_buckets", about: "Read sessions in Python", goal: 1.5, text: true, hooks: hooks{verify: countsCaptureBytes},
			ours: python + "'import capsplit, sys; print(sum(len(data) for _, data in capsplit.buckets(sys.argv[1])))' {in}" + toCount,
			peer: "capsplit (--pipe)", theirs: "{capsplit} {in} --pipe | wc -c" + toCount},
		{name: "py_frame", about: "List sessions into pandas", goal: 1.1, text: true, hooks: hooks{verify: countsSessions},
			ours:   python + `'import capsplit, sys; print(len(capsplit.frame(sys.argv[1], columns="+stats")))' {in}` + toCount,
			peer:   "capsplit (CSV)",
			theirs: "{capsplit} list {in} --columns +stats --format csv | " + python + "'import pandas, sys; print(len(pandas.read_csv(sys.stdin.buffer)))'" + toCount},
	}
}
