package scenario

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

func (c catalog) stores() []Scenario {
	// A store has an archive for each minute, and the large one begins as the small one does.
	minutes := func(count int) (workload.Input, extras) {
		const bytesPerMinute = 48 << 10
		in := workload.Input{Seed: c.seed, Format: workload.Classic, Bytes: int64(count) * bytesPerMinute, BytesPerMinute: bytesPerMinute}
		return in, extras{setup: func(ctx context.Context, t *trial) error {
			if err := t.capsplit(ctx, "record", "{keep}/store", "{in}", "--rotate", "1m"); err != nil {
				return err
			}
			archives, _ := filepath.Glob(filepath.Join(t.paths.Keep, "store", "*.capz")) // none found is an error below
			return within("archives", int64(len(archives)), int64(count)*9/10, int64(count)+1)
		}}
	}
	few, many := c.scaled(100, 12), c.scaled(10_000, 12)
	small, recordSmall := minutes(few)
	large, recordLarge := minutes(many)
	since := workload.Start().Add(time.Duration(few-11) * time.Minute).Unix()
	span := check.Rule{Since: since, Until: since + 600}
	tenMinutes := spelled(tool.Extract, fmt.Sprintf("{keep}/store --since %d --until %d -w {out}/out.pcap", span.Since, span.Until))

	absent := spelled(tool.Extract, "{keep}/store -ip {address} -w {out}/out.pcap")
	absent.Address = check.AbsentAddress()
	return []Scenario{
		{Name: "record", About: "A store, recorded from a pipe", Input: c.real(), Job: tool.Job{Action: tool.Store, Source: tool.Pipe, Words: strings.Fields("record {out}")},
			yardstick: ownRun("--archive", tool.Job{Action: tool.Store, Source: tool.Pipe}), goals: goals{time: 1.1, flat: true}},
		{Name: "store_minutes", About: fmt.Sprintf("Ten minutes out of a store of %d archives", many), Input: large, Job: tenMinutes, rule: span, extras: recordLarge,
			yardstick: yardstick{tool: tool.Capsplit, label: fmt.Sprintf("%d archives", few), job: tenMinutes, rule: span, input: small, extras: recordSmall},
			goals:     goals{time: 2}},
		{Name: "store_absent", About: fmt.Sprintf("An address that is in none of %d archives", many), Input: large, Job: absent, extras: recordLarge,
			yardstick: alike(tool.Tcpdump, tool.Job{Group: "nosplit", Address: absent.Address}), goals: goals{time: 0.1}},
	}
}
