package scenario

import (
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// commandJob returns a job that is a command line, with the placeholders of Job.Words.
// The action says what to expect of its output.
func commandJob(action Action, line string) Job {
	return Job{Action: action, Words: strings.Fields(line)}
}

// printingJob returns a job whose standard output is the named file of the output directory.
func printingJob(action Action, file, line string) Job {
	job := commandJob(action, line)
	job.Stdout = file
	return job
}

// capsplitRun is the yardstick of capsplit doing another job.
func capsplitRun(label string, job Job) yardstick {
	return yardstick{tool: capsplitName, label: label, job: job}
}

func listJob(words string) Job { return printingJob(listAction, rowsFile, "list --format csv "+words) }

func plainList() yardstick {
	y := capsplitRun("list", listJob("{in}"))
	y.verify = hasEverySession
	return y
}

// repeated is the user's real traffic, or else a stand-in, repeated to a size.
func (c catalog) repeated(mebibytes float64) workload.Input {
	in := c.generated(workload.Profile{}, mebibytes)
	in.Seed = c.seed
	return in
}

// openings has only the first small packets of each session, so that the cost of a file counts most.
func (c catalog) openings(mebibytes float64) workload.Input {
	in := c.repeated(mebibytes)
	in.Openings = true
	return in
}

// real is the input of most scenarios that use repeated traffic.
func (c catalog) real() workload.Input { return c.repeated(256) }

// scaled returns a number of files, which shrinks with the inputs.
func (c catalog) scaled(count, least int) int { return max(int(float64(count)*c.scale), least) }

func (c catalog) generated(profile workload.Profile, mebibytes float64) workload.Input {
	const leastBytes = 256 << 10
	return workload.Input{Profile: profile, Bytes: max(int64(mebibytes*c.scale*(1<<20)), leastBytes), Format: workload.Classic}
}

func (c catalog) mixed() workload.Input { return c.generated(workload.Mixed, 1024) }

func (c catalog) small() workload.Input { return c.generated(workload.Small, 512) }

// medium is the generated input of the many scenarios that each time one option.
func (c catalog) medium() workload.Input { return c.generated(workload.Mixed, 256) }

// onSamples returns each scenario once for each sample capture.
func (c catalog) onSamples(scenarios ...Scenario) (all []Scenario) {
	for _, in := range c.samples {
		for _, s := range scenarios {
			s.Input = in
			all = append(all, s)
		}
	}
	return all
}

// floor is the yardstick that only creates and fills the files that capsplit wrote.
func floor() yardstick { return yardstick{tool: floorName} }

func plainSplit() yardstick { return yardstick{tool: capsplitName, label: "plain"} }

// otherTool is the yardstick of another program doing a similar job.
func otherTool(name string, job Job) yardstick { return yardstick{tool: name, job: job} }

// query extracts the sessions of a rare port from an archive or an indexed capture.
func query(source Source) Job {
	return Job{Action: extractAction, Source: source, Port: workload.RarePort}
}

// scan extracts the same sessions by reading the whole capture.
func scan() Job { return Job{Group: "nosplit", Port: workload.RarePort} }
