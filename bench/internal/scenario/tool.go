package scenario

import (
	"path/filepath"
	"strconv"
)

// Tool is an installed program.
type Tool struct {
	Name    string
	Path    string
	Version string
	Runtime string // what runs a Windows program here, or empty
	Absent  string // why it cannot be run, or empty

	launch      []string            // the words that start it
	launchFiles []string            // the paths among them, besides its own
	translate   func(string) string // turns a path into one that it understands, or nil
	arguments   func(Job, Paths) Plan
}

// Plan returns the command lines of a job. It reports false if the tool is absent or cannot do the job.
func (t *Tool) Plan(job Job, paths Paths) (Plan, bool) {
	if t.Absent != "" {
		return Plan{}, false
	}
	plan := Plan{Run: job.expand(paths)}
	if job.Words == nil {
		plan = t.arguments(job, paths)
	}
	if plan.Run == nil {
		return Plan{}, false
	}
	plan = Plan{Prepare: t.command(plan.Prepare), Run: t.command(plan.Run), Unpack: t.command(plan.Unpack)}
	if job.Source == fromPipe {
		plan.Run = append([]string{"sh", "-c", `cat "$0" | "$@"`, paths.In}, plan.Run...)
	}
	if job.Status != 0 {
		plan.Run = append([]string{"sh", "-c", `"$@" || [ $? = "$0" ]`, strconv.Itoa(job.Status)}, plan.Run...)
	}
	return plan, true
}

func (t *Tool) command(arguments []string) []string {
	if arguments == nil {
		return nil
	}
	words := append([]string(nil), t.launch...)
	for _, word := range arguments {
		words = append(words, t.translatePath(word))
	}
	return words
}

// translatePath returns an argument as the tool must be given it: under Wine, an absolute path changes.
func (t *Tool) translatePath(word string) string {
	if t.translate != nil && filepath.IsAbs(word) {
		return t.translate(word)
	}
	return word
}
