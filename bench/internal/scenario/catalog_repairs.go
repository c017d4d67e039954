package scenario

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// receiptFile lies among the outputs, and is not judged as one.
const receiptFile = "receipt.json"

func (c catalog) repairs() []Scenario {
	option := func(name, words string, rule check.Rule, more extras) Scenario {
		return Scenario{Name: name, About: strings.NewReplacer("{keep}/", "", "{out}/", "").Replace(words), Input: c.realMedium(),
			Job: spelled(tool.Split, "-r {in} -o {out} "+words), rule: rule, extras: more, yardstick: plainSplit(), goals: goals{time: 1.5}}
	}
	// Where frames change, times and wire lengths are compared.
	sessions, edited := check.Rule{}, check.Rule{Group: "session", Skip: 1 << 20}
	key := func(_ context.Context, t *trial) error {
		return t.keep("case.key", strings.Repeat("0123456789abcdef", 4))
	}
	receipt := option("receipt", "--receipt {out}/"+receiptFile, sessions, extras{verify: hasTheInputsDigest})
	receipt.goals = goals{timeBesidesHashing: 1.5}
	return []Scenario{
		option("salvage", "--salvage", sessions, extras{}),
		option("shift", "--shift 2s", check.Rule{Shift: 2 * time.Second}, extras{}),
		option("reorder", "--reorder", sessions, extras{}),
		option("dedup", "--dedup", check.Rule{Repeats: dedupWindow}, extras{}),
		option("pseudonymize", "--pseudonymize {keep}/case.key --keep-payloads", edited, extras{setup: key}),
		option("headers_only", "--headers-only", edited, extras{}),
		receipt,
		c.twoTaps(),
	}
}

const dedupWindow = 5 * time.Millisecond

// twoTaps wants the capture back from which the taps' files were made. The other
// tools cannot split by session, so capsplit does that step for them.
func (c catalog) twoTaps() Scenario {
	const chain = `cd "$0" && pcapfix -d -o fixed.pcap a.pcap; editcap -F pcap -t -2.5 b.pcap shifted.pcap &&
mergecap -F pcap -w merged.pcap fixed.pcap shifted.pcap && reordercap merged.pcap sorted.pcap &&
editcap -F pcap -w 0.005 sorted.pcap single.pcap && "$1" -r single.pcap -o "$2"`
	taps := extras{setup: func(_ context.Context, t *trial) error {
		return workload.WriteTaps(t.paths.In, filepath.Join(t.paths.Keep, "a.pcap"), filepath.Join(t.paths.Keep, "b.pcap"))
	}}
	rule := check.Rule{Repeats: dedupWindow, Holes: 1}
	job := spelled(tool.Split, "{keep}/a.pcap {keep}/b.pcap --merge --shift {keep}/b.pcap=-2.5s --reorder --dedup --salvage -o {out}")
	job.Status = 3 // damaged input
	return Scenario{Name: "two_taps", About: "Two faulty taps: merged, shifted, reordered, without duplicates and salvaged", Input: c.repeated(128),
		Job: job, rule: rule, extras: taps, goals: goals{time: 1.0 / 3},
		yardstick: yardstick{tool: tool.Chain, rule: rule, extras: taps,
			job: tool.Job{Words: []string{"-c", strings.ReplaceAll(chain, "\n", " "), "{keep}", "{capsplit}", "{out}"}}}}
}

func hasTheInputsDigest(t *trial) error {
	input, err := os.Open(t.paths.In)
	if err != nil {
		return err
	}
	defer input.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, input); err != nil {
		return err
	}
	receipt, err := os.ReadFile(filepath.Join(t.paths.Out, receiptFile))
	if err == nil && !strings.Contains(string(receipt), fmt.Sprintf("%x", digest.Sum(nil))) {
		return errors.New("the receipt lacks the input's SHA-256")
	}
	return err
}

// hashingTime measures how long one core takes for the SHA-256 of so many bytes in its cache.
func hashingTime(bytes int64) time.Duration {
	block, digest, start := make([]byte, 64<<10), sha256.New(), time.Now()
	for ; bytes > 0; bytes -= int64(len(block)) {
		digest.Write(block)
	}
	return time.Since(start)
}
