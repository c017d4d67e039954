package scenario

import (
	"fmt"
	"strings"
)

// A form is the input's packets in another shape, such as a compressed file or a folder.
// It is made untimed when a job first reads it, and lies beside the input for as long as that does.
type form struct {
	suffix string // added to the input's name
	script string // makes {form} from {in}
}

// plan returns the command lines with which a tool does a job, or an unableError.
func (tools *Tools) plan(t *Tool, job Job, paths Paths) (plan Plan, err error) {
	if job.Script == "" {
		plan, able := t.Plan(job, paths)
		if !able {
			return plan, unableError(t.Name + " cannot do the job")
		}
		return plan, nil
	}
	if plan.Run, err = tools.shell(job.Script, job, paths); err != nil {
		return plan, err
	}
	plan.script = plan.Run[len(plan.Run)-1]
	if job.Form.script != "" {
		plan.Prepare, err = tools.shell("[ -e {form} ] || { "+job.Form.script+"; }", job, paths)
	}
	return plan, err
}

// shell returns the command line that runs a script, or an unableError if it names a tool that is absent.
func (tools *Tools) shell(script string, job Job, paths Paths) (words []string, err error) {
	values := job.placeholders(paths)
	lookUp := func(name string) string {
		if value, known := values[name]; known {
			return value
		}
		tool := tools.named(strings.Trim(name, "{}"))
		if tool.Absent != "" {
			err = unableError(fmt.Sprintf("it needs %s: %s", tool.Name, tool.Absent))
		}
		return tool.Path
	}
	script = placeholder.ReplaceAllStringFunc(script, func(name string) string { return quoted(lookUp(name)) })
	words = []string{lookUp(shellName), "-c", script}
	return words, err
}

// commandLine joins words as a shell would take them.
func commandLine(words []string) string {
	var shown []string
	for _, word := range words {
		shown = append(shown, quoted(word))
	}
	return strings.Join(shown, " ")
}

func quoted(word string) string {
	if strings.ContainsAny(word, " \t\n\"'`$|&;<>()[]{}*?#~\\") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
