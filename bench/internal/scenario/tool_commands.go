package scenario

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

func capsplitPlan(job Job, paths Paths) (plan Plan) {
	linked := filepath.Join(paths.Keep, filepath.Base(paths.In))
	switch job.Source {
	case fromArchive:
		archive := filepath.Join(paths.Keep, "all.capz")
		plan.Prepare, paths.In = []string{"-r", paths.In, "--archive", archive}, archive
	case fromIndex:
		plan.Prepare, paths.In = []string{"index", linked}, linked
	}
	switch job.Action {
	case splitAction:
		plan.Run = splitCapWords(job, paths)
	case storeAction:
		plan.Run = append([]string{"-r", job.input(paths), "--archive", filepath.Join(paths.Out, "all.capz")}, job.Switches...)
	case extractAction:
		plan.Run = append([]string{"-r", job.input(paths), "-w", outputCapture(paths)}, selection(job, "-ip", "-port")...)
	case indexAction:
		plan.Run = []string{"index", filepath.Join(paths.Out, filepath.Base(paths.In))}
	default:
		return Plan{}
	}
	plan.Run = append(plan.Run, job.Options...)
	return plan
}

func splitCapPlan(job Job, paths Paths) Plan {
	if job.Action != splitAction || job.Switches != nil || job.Options != nil || filepath.Ext(paths.In) == ".pcapng" {
		return Plan{}
	}
	return Plan{Run: splitCapWords(job, paths)}
}

func rsplitCapPlan(job Job, paths Paths) Plan {
	store := func(archive string) []string {
		return append([]string{"--mode", "archive", "-r", job.input(paths), "--archive", archive}, job.Switches...)
	}
	switch {
	case job.Options != nil:
	case job.Action == splitAction:
		return Plan{Run: splitCapWords(job, paths)}
	case job.Action == storeAction:
		archive := filepath.Join(paths.Out, "all.rsplit")
		return Plan{Run: store(archive), Unpack: []string{"--mode", "extract", "--archive", archive, "--pipe"}}
	case job.Action == extractAction && job.Source == fromArchive:
		archive := filepath.Join(paths.Keep, "all.rsplit")
		extract := []string{"--mode", "extract", "--archive", archive, "-o", paths.Out}
		return Plan{Prepare: store(archive), Run: append(extract, selection(job, "--filter-ip", "--filter-port")...)}
	}
	return Plan{}
}

func pcapSplitterPlan(job Job, paths Paths) Plan {
	method := map[string][]string{
		"session":  {"connection"},
		"hostpair": {"ip-src-dst"},
		"nosplit":  {"round-robin", "-p", "1"},
	}[job.GroupName()]
	if job.Action != splitAction || job.Source != fromFile || !job.isGeneric() || method == nil {
		return Plan{}
	}
	words := append([]string{"-f", paths.In, "-o", paths.Out, "-m"}, method...)
	if filter := job.filter("host @", "port @"); filter != "" {
		words = append(words, "-i", filter)
	}
	return Plan{Run: words}
}

func pkt2flowPlan(job Job, paths Paths) Plan {
	if job.GroupName() != "session" || job.Source != fromFile || !job.isGeneric() || job.isFiltered() {
		return Plan{}
	}
	// Without -u and -v it leaves out UDP, and TCP sessions that lack a SYN.
	return Plan{Run: []string{"-u", "-v", "-o", paths.Out, paths.In}}
}

func tcpdumpPlan(job Job, paths Paths) Plan {
	if !job.writesOneCapture() {
		return Plan{}
	}
	words := []string{"-r", job.input(paths), "-w", outputCapture(paths)}
	if os.Geteuid() == 0 {
		words = append(words, "-Z", "root") // or it becomes a user that cannot write there
	}
	return Plan{Run: append(words, strings.Fields(job.filter("host @", "port @"))...)}
}

func tsharkPlan(job Job, paths Paths) Plan {
	if !job.writesOneCapture() {
		return Plan{}
	}
	words := []string{"-n", "-r", job.input(paths), "-F", "pcap", "-w", outputCapture(paths)}
	address := "ip.addr == @"
	if job.Address.Is6() {
		address = "ipv6.addr == @"
	}
	if filter := job.filter(address, "(tcp.port == @ or udp.port == @)"); filter != "" {
		words = append(words, "-Y", filter)
	}
	return Plan{Run: words}
}

func editcapPlan(job Job, paths Paths) Plan {
	if !job.writesOneCapture() || job.isFiltered() {
		return Plan{}
	}
	return Plan{Run: []string{"-F", "pcap", job.input(paths), outputCapture(paths)}}
}

// These yardsticks have one command line, whatever the job.

func cpPlan(_ Job, paths Paths) Plan {
	return Plan{Run: []string{"--reflink=never", paths.In, outputCapture(paths)}}
}

func zstdPlan(_ Job, paths Paths) Plan {
	return Plan{Run: []string{"-q", "-1", "-T0", paths.In, "-o", outputCapture(paths) + ".zst"}}
}

func catPlan(_ Job, paths Paths) Plan { return Plan{Run: []string{paths.In}} }

func outputCapture(paths Paths) string { return filepath.Join(paths.Out, "out.pcap") }
