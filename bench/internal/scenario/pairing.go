package scenario

import (
	"cmp"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// A pairing is one job as two scripts, capsplit's and another tool's. Both outputs are checked.
type pairing struct {
	name, about string
	ours        string
	peer        string // what reports call the tools of the other script
	theirs      string
	goal        float64 // the most that our time should be, divided by theirs
	size        float64 // the same for the output's size, or 0

	form      form // what the scripts read as {form}
	theirForm form // if the other script reads another
	slow      bool // it gets a quarter of the input

	text   bool // the output is not packets, so only the hooks check it
	port   uint16
	filter filterKind
	rule   workload.Rule
	hooks

	// These are set if the other output needs other checks.
	theirRule  *workload.Rule
	theirHooks *hooks
}

func (p pairing) scenario(c catalog) Scenario {
	in, action := c.real(), extractAction
	if p.slow {
		in = c.repeated(64)
	}
	if p.text {
		action = listAction
	}
	job := func(script string, read form) Job {
		if !strings.Contains(script, "{form}") {
			read = form{}
		}
		return Job{Action: action, Port: p.port, Script: script, Form: read}
	}
	return Scenario{
		Name: p.name, About: p.about, Input: in, Job: job(p.ours, p.form),
		filter: p.filter, rule: p.rule, hooks: p.hooks, goals: goals{time: p.goal, size: p.size},
		yardstick: yardstick{
			tool: shellName, label: p.peer, job: job(p.theirs, cmp.Or(p.theirForm, p.form)),
			rule: *cmp.Or(p.theirRule, &p.rule), hooks: *cmp.Or(p.theirHooks, &p.hooks),
		},
	}
}
