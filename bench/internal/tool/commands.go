package tool

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Each function here gives one tool's arguments for a job, or no Run if it cannot do the job.
// Peers keep their default settings.

// splitCapWords is the command line that SplitCap, RSplitCap and capsplit share.
func splitCapWords(job Job, paths Paths) []string {
	words := []string{"-r", job.input(paths), "-o", paths.Out}
	if job.Group != "" {
		words = append(words, "-s", job.Group)
	}
	if job.Every != 0 {
		words = append(words, strconv.Itoa(job.Every))
	}
	if job.Payload {
		words = append(words, "-y", "L7")
	}
	return slices.Concat(words, selection(job, "-ip", "-port"), job.Switches)
}

func selection(job Job, addressFlag, portFlag string) []string {
	var words []string
	if job.Address.IsValid() {
		words = append(words, addressFlag, job.Address.String())
	}
	if job.Port != 0 {
		words = append(words, portFlag, strconv.Itoa(int(job.Port)))
	}
	return words
}

func capsplit(job Job, paths Paths) (plan Plan) {
	linked := filepath.Join(paths.Keep, filepath.Base(paths.In))
	switch job.Source {
	case Archive:
		archive := filepath.Join(paths.Keep, "all.capz")
		plan.Prepare, paths.In = []string{"-r", paths.In, "--archive", archive}, archive
	case Indexed:
		plan.Prepare, paths.In = []string{"index", linked}, linked
	}
	switch job.Action {
	case Split:
		plan.Run = splitCapWords(job, paths)
	case Store:
		plan.Run = append([]string{"-r", job.input(paths), "--archive", filepath.Join(paths.Out, "all.capz")}, job.Switches...)
	case Extract:
		plan.Run = append([]string{"-r", job.input(paths), "-w", found(paths)}, selection(job, "-ip", "-port")...)
	case List:
		plan.Run = []string{"list", paths.In, "--limit", "20"}
	case Index:
		plan.Run = []string{"index", filepath.Join(paths.Out, filepath.Base(paths.In))}
	default:
		return Plan{}
	}
	plan.Run = append(plan.Run, job.Options...)
	return plan
}

func splitCap(job Job, paths Paths) Plan {
	if job.Action != Split || job.Switches != nil || job.Options != nil || filepath.Ext(paths.In) == ".pcapng" {
		return Plan{}
	}
	return Plan{Run: splitCapWords(job, paths)}
}

func rsplitCap(job Job, paths Paths) Plan {
	store := func(archive string) []string {
		return append([]string{"--mode", "archive", "-r", job.input(paths), "--archive", archive}, job.Switches...)
	}
	switch {
	case job.Options != nil:
	case job.Action == Split:
		return Plan{Run: splitCapWords(job, paths)}
	case job.Action == Store:
		archive := filepath.Join(paths.Out, "all.rsplit")
		return Plan{Run: store(archive), Unpack: []string{"--mode", "extract", "--archive", archive, "--pipe"}}
	case job.Action == Extract && job.Source == Archive:
		archive := filepath.Join(paths.Keep, "all.rsplit")
		extract := []string{"--mode", "extract", "--archive", archive, "-o", paths.Out}
		return Plan{Prepare: store(archive), Run: append(extract, selection(job, "--filter-ip", "--filter-port")...)}
	}
	return Plan{}
}

func pcapSplitter(job Job, paths Paths) Plan {
	method := map[string][]string{
		"session":  {"connection"},
		"hostpair": {"ip-src-dst"},
		"packets":  {"packet-count", "-p", strconv.Itoa(job.Every)},
		"nosplit":  {"round-robin", "-p", "1"},
	}[job.GroupName()]
	if job.Action != Split || job.Source != File || !job.isGeneric() || method == nil {
		return Plan{}
	}
	words := append([]string{"-f", paths.In, "-o", paths.Out, "-m"}, method...)
	if filter := job.filter("host @", "port @"); filter != "" {
		words = append(words, "-i", filter)
	}
	return Plan{Run: words}
}

func pkt2flow(job Job, paths Paths) Plan {
	if job.GroupName() != "session" || job.Source != File || !job.isGeneric() || job.isFiltered() {
		return Plan{}
	}
	// Without -u and -v it leaves out UDP, and TCP sessions that lack a SYN.
	return Plan{Run: []string{"-u", "-v", "-o", paths.Out, paths.In}}
}

func tcpdump(job Job, paths Paths) Plan {
	if !job.writesOneCapture() {
		return Plan{}
	}
	words := []string{"-r", job.input(paths), "-w", found(paths)}
	if os.Geteuid() == 0 {
		words = append(words, "-Z", "root") // or it becomes a user that cannot write there
	}
	return Plan{Run: append(words, strings.Fields(job.filter("host @", "port @"))...)}
}

func tshark(job Job, paths Paths) Plan {
	if !job.writesOneCapture() {
		return Plan{}
	}
	words := []string{"-n", "-r", job.input(paths), "-F", "pcap", "-w", found(paths)}
	address := "ip.addr == @"
	if job.Address.Is6() {
		address = "ipv6.addr == @"
	}
	if filter := job.filter(address, "(tcp.port == @ or udp.port == @)"); filter != "" {
		words = append(words, "-Y", filter)
	}
	return Plan{Run: words}
}

func editcap(job Job, paths Paths) Plan {
	every := strconv.Itoa(job.Every)
	cut, known := map[string][]string{"nosplit": nil, "seconds": {"-i", every}, "packets": {"-c", every}}[job.Group]
	if job.Action != Split || !known || !job.isGeneric() || job.isFiltered() {
		return Plan{}
	}
	return Plan{Run: append(cut, "-F", "pcap", job.input(paths), found(paths))}
}

// A yardstick does its one thing, whatever the job.

func cp(_ Job, paths Paths) Plan {
	return Plan{Run: []string{"--reflink=never", paths.In, found(paths)}}
}

func zstd(_ Job, paths Paths) Plan {
	return Plan{Run: []string{"-q", "-1", "-T0", paths.In, "-o", found(paths) + ".zst"}}
}

func cat(_ Job, paths Paths) Plan { return Plan{Run: []string{paths.In}} }

func found(paths Paths) string { return filepath.Join(paths.Out, "out.pcap") }
