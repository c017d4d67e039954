package scenario

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// receiptFile is written among the outputs, but is not judged as one.
const receiptFile = "receipt.json"

func (c catalog) repairs() []Scenario {
	option := func(name, words string, rule workload.Rule, more hooks) Scenario {
		return Scenario{Name: name, About: strings.ReplaceAll(words, "{out}/", ""), Input: c.real(),
			Job: commandJob(splitAction, "-r {in} -o {out} "+words), rule: rule, hooks: more, yardstick: plainSplit(), goals: goals{time: 1.5}}
	}
	// Where frames change, times and wire lengths are compared.
	sessions, edited := workload.Rule{}, workload.Rule{Group: "session", Skip: 1 << 20}
	receipt := option("receipt", "--receipt {out}/"+receiptFile, sessions, hooks{verify: hasTheInputsDigest})
	receipt.goals = goals{timeBesidesHashing: 1.5}
	return []Scenario{
		option("shift", "--shift 2s", workload.Rule{Shift: 2 * time.Second}, hooks{}),
		option("headers_only", "--headers-only", edited, hooks{}),
		receipt,
		c.twoTaps(),
	}
}

const dedupWindow = 5 * time.Millisecond

// twoTaps restores the capture from which two faulty taps' files were made. The other
// tools cannot split by session, so capsplit does that step for them.
func (c catalog) twoTaps() Scenario {
	const chain = "cd {keep} && {pcapfix} -d -o fixed.pcap a.pcap; {editcap} -F pcap -t -2.5 b.pcap shifted.pcap && " +
		"{mergecap} -F pcap -w merged.pcap fixed.pcap shifted.pcap && {reordercap} merged.pcap sorted.pcap && " +
		"{editcap} -F pcap -w 0.005 sorted.pcap single.pcap && {capsplit} -r single.pcap -o {out}"
	taps := hooks{setup: func(_ context.Context, t *trial) error {
		return workload.WriteTaps(t.paths.In, filepath.Join(t.paths.Keep, "a.pcap"), filepath.Join(t.paths.Keep, "b.pcap"))
	}}
	rule := workload.Rule{Repeats: dedupWindow, Holes: 1}
	job := commandJob(splitAction, "{keep}/a.pcap {keep}/b.pcap --merge --shift {keep}/b.pcap=-2.5s --reorder --dedup --salvage -o {out}")
	job.Status = 3 // damaged input
	return Scenario{Name: "two_taps", About: "Two faulty taps: merged, shifted, reordered, without duplicates and salvaged", Input: c.repeated(128),
		Job: job, rule: rule, hooks: taps, goals: goals{time: 1.0 / 3},
		yardstick: yardstick{tool: shellName, label: "chain of tools", job: Job{Script: chain}, rule: rule, hooks: taps}}
}
