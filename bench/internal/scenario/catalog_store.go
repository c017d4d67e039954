package scenario

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

func (c catalog) stores() []Scenario {
	// A store has an archive for each minute, and the large one begins as the small one does.
	minutes := func(count int) (workload.Input, hooks) {
		const bytesPerMinute = 48 << 10
		in := workload.Input{Seed: c.seed, Format: workload.Classic, Bytes: int64(count) * bytesPerMinute, BytesPerMinute: bytesPerMinute}
		return in, hooks{setup: func(ctx context.Context, t *trial) error {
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
	span := workload.Rule{Since: since, Until: since + 600}
	tenMinutes := commandJob(extractAction, fmt.Sprintf("{keep}/store --since %d --until %d -w {out}/out.pcap", span.Since, span.Until))

	absent := commandJob(extractAction, "{keep}/store -ip {address} -w {out}/out.pcap")
	absent.Address = workload.AbsentAddress()
	return []Scenario{
		{Name: "record", About: "A store, recorded from a pipe", Input: c.real(), Job: Job{Action: storeAction, Source: fromPipe, Words: strings.Fields("record {out}")},
			yardstick: capsplitRun("--archive", Job{Action: storeAction, Source: fromPipe}), goals: goals{time: 1.1, flat: true}},
		{Name: "store_minutes", About: fmt.Sprintf("Ten minutes out of a store of %d archives", many), Input: large, Job: tenMinutes, rule: span, hooks: recordLarge,
			yardstick: yardstick{tool: capsplitName, label: fmt.Sprintf("%d archives", few), job: tenMinutes, rule: span, input: small, hooks: recordSmall}},
		{Name: "store_absent", About: fmt.Sprintf("An address that is in none of %d archives", many), Input: large, Job: absent, hooks: recordLarge,
			yardstick: otherTool(tcpdumpName, Job{Group: "nosplit", Address: absent.Address})},
	}
}
