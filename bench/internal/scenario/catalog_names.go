package scenario

import (
	"context"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

func (c catalog) names() []Scenario {
	in, withNames := c.real(), listJob("{in} --columns +name,names")
	tshark := otherTool(tsharkName, printingJob(listAction, "names.txt",
		"-n -r {in} -Y tls.handshake.extensions_server_name||http.host||dns.qry.name -T fields -e tls.handshake.extensions_server_name -e http.host -e dns.qry.name"))
	tshark.verify = printsTheSameNames
	return []Scenario{
		{Name: "list_names", About: "A list with names", Input: in, Job: withNames, hooks: hooks{verify: listsNames}, yardstick: plainList(), goals: goals{time: 1.5}},
		// No option leaves out the names alone, so this is an upper bound on their cost.
		{Name: "store_names", About: "An archive with names and the other secondary indexes", Input: in, Job: Job{Action: storeAction},
			yardstick: capsplitRun("sessions only", Job{Action: storeAction, Switches: []string{"--no-secondary-index"}}), goals: goals{time: 1.1}},
		{Name: "names_tshark", About: "A list with names, on as much as tshark reads in seconds", Input: c.repeated(64), Job: withNames,
			hooks: hooks{verify: listsNames}, yardstick: tshark, goals: goals{time: 0.02}},
	}
}

// questions has the selections that look past one session's own packets.
func (c catalog) questions() []Scenario {
	in, atLeast := c.real(), workload.Rule{AtLeast: true}
	extract := func(words string) Job { return commandJob(extractAction, words+" -w {out}/out.pcap") }
	against := func(label, words string, rule workload.Rule) yardstick {
		y := capsplitRun(label, extract(words))
		y.rule = rule
		return y
	}
	stored := runBefore("-r {in} --archive {keep}/all.capz")
	byPort := against("port", "-r {keep}/all.capz -port {port}", workload.Rule{})
	byPort.job.Port, byPort.hooks = 53, stored
	withNames := capsplitRun("names", listJob("{in} --columns +name,names"))
	withNames.verify = listsNames
	return []Scenario{
		{Name: "list_app", About: "A list with protocols", Input: in, Job: listJob("{in} --columns +app"),
			hooks: hooks{verify: hasEverySession}, yardstick: withNames, goals: goals{time: 1.1}},
		{Name: "query_app", About: "DNS out of an archive, by content", Input: in, Job: extract("-r {keep}/all.capz --app dns"),
			rule: workload.Rule{Subset: true}, hooks: stored, yardstick: byPort, goals: goals{time: 2}},
		{Name: "related_name", About: "A name with its related sessions", Input: in, Job: extract("-r {in} --name {name} --related"),
			filter: byRareSession, rule: atLeast, yardstick: against("without", "-r {in} --name {name}", atLeast), goals: goals{time: 2}},
		{Name: "related_port", About: "A port with its related sessions", Input: in, Job: extract("-r {in} -port {port} --related"),
			filter: byRareSession, rule: atLeast, yardstick: against("without", "-r {in} -port {port}", workload.Rule{}), goals: goals{time: 2}},
	}
}

// indicators returns a setup that lists the job's name among addresses and names that no traffic has.
func indicators(count int) func(context.Context, *trial) error {
	return func(_ context.Context, t *trial) error {
		var list strings.Builder
		list.WriteString(t.job.Name + "\n")
		for i := 1; i < count; i++ {
			if i%2 == 0 {
				fmt.Fprintf(&list, "host-%d.invalid\n", i)
			} else {
				fmt.Fprintf(&list, "2001:db8:77::%x:%x\n", i>>16, i&0xffff)
			}
		}
		return t.keep("indicators.txt", list.String())
	}
}

func (c catalog) datasets() (all []Scenario) {
	for _, model := range []string{"sequence", "stats", "cic", "ustc", "yatc", "netmamba", "etbert"} {
		all = append(all, Scenario{Name: "dataset_" + model, About: "A dataset of the model " + model, Input: c.real(),
			Job:   commandJob(listAction, "dataset {in} --label file --model "+model+" -o {out}"),
			hooks: hooks{verify: namesEverySession("id")}, yardstick: plainList(), goals: goals{time: 2, flat: true}})
	}
	return append(all, Scenario{Name: "list_cic", About: "A list with CICFlowMeter's features", Input: c.real(), Job: listJob("{in} --columns cic"),
		hooks: hooks{verify: namesEverySession("Flow ID")}, yardstick: plainList(), goals: goals{time: 2}})
}
