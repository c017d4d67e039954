package scenario

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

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

func (c catalog) real() workload.Input { return c.repeated(512) }

// realMedium serves the scenarios that each make a smaller point.
func (c catalog) realMedium() workload.Input { return c.repeated(256) }

// scaled returns a number of files, which shrinks with the inputs.
func (c catalog) scaled(count, least int) int { return max(int(float64(count)*c.scale), least) }

func (c catalog) everyday() []Scenario {
	compressed, store := c.real(), tool.Job{Action: tool.Store}
	compressed.Format = workload.Gzip
	return []Scenario{
		{Name: "real", About: "Sessions in repeated traffic", Input: c.real(), peers: true, yardstick: floor(), goals: goals{time: 1.3, flat: true}},
		{Name: "store_real", About: "An archive of repeated traffic", Input: c.real(), Job: store,
			yardstick: alike(tool.Zstd, store), goals: goals{time: 0.7, size: 0.98, flat: true}},
		c.manyArchives(),
		{Name: "gzip", About: "Sessions from a gzip file", Input: compressed,
			yardstick: alike(tool.Pigz, spelled(tool.Read, "-t {in}")), goals: goals{time: 1, flat: true}},
		{Name: "folder", About: "A folder of captures with one short session each", Input: c.openings(3), Job: spelled(tool.Split, "-r {keep}/captures -o {out}"),
			extras: afterRunning("-r {in} -o {keep}/captures --prefix a"), yardstick: floor(), goals: goals{time: 3, flat: true}},
		{Name: "pipe", About: "Very many short sessions, to standard output", Input: c.openings(48),
			Job: printing(tool.Split, "all"+check.PipeExtension, "-r {in} --pipe"), yardstick: plainSplit(), goals: goals{time: 0.25}},
		{Name: "bundle", About: "Very many short sessions, into one zip", Input: c.openings(48),
			Job: spelled(tool.Split, "-r {in} --bundle {out}/all.zip"), yardstick: plainSplit(), goals: goals{time: 0.25}},
	}
}

func (c catalog) manyArchives() Scenario {
	in, count := c.real(), c.scaled(500, 3)
	setup := func(ctx context.Context, t *trial) error {
		pieces, archives := filepath.Join(t.paths.Keep, "pieces"), filepath.Join(t.paths.Keep, "archives")
		each := strconv.FormatInt(t.input.Packets/int64(count)+1, 10)
		if err := t.capsplit(ctx, "-r", "{in}", "-s", "packets", each, "-o", pieces); err != nil {
			return err
		}
		files, err := os.ReadDir(pieces)
		if err == nil {
			err = os.Mkdir(archives, 0o755)
		}
		for i := 0; i < len(files) && err == nil; i++ {
			err = t.capsplit(ctx, "-r", filepath.Join(pieces, files[i].Name()), "--archive", filepath.Join(archives, files[i].Name()+".capz"))
		}
		return err
	}
	verify := func(t *trial) error {
		cells, err := t.column("packets")
		var packets int64
		for _, cell := range cells {
			n, _ := strconv.ParseInt(cell, 10, 64) // a bad cell shows in the sum
			packets += n
		}
		if err != nil {
			return err
		}
		least, most := t.expected.Copies()
		return within("packets in its rows", packets, least, most)
	}
	return Scenario{Name: "list_500", About: "The sessions on one port, out of " + strconv.Itoa(count) + " archives", Input: in,
		Job: listing("{keep}/archives --merge -port {port}"), filter: byRareSession, extras: extras{setup, verify},
		yardstick: alike(tool.Tcpdump, scan()), goals: goals{time: 0.1}}
}

// sizes takes captures as they are, since a compressor could find the repeats.
func (c catalog) sizes() (all []Scenario) {
	const leastBytes = 500_000
	var inputs []workload.Input
	for _, path := range c.seed.Captures {
		if info, err := os.Stat(path); err == nil && info.Size() > leastBytes && !strings.HasSuffix(path, ".gz") {
			inputs = append(inputs, workload.Input{Path: path})
		}
	}
	if inputs == nil {
		inputs = []workload.Input{c.repeated(4)}
	}
	for _, in := range inputs {
		all = append(all,
			Scenario{Name: "size", About: "The size of an archive's packets, against zstd -1", Input: in, Job: tool.Job{Action: tool.Store},
				yardstick: alike(tool.Zstd, tool.Job{Action: tool.Store}), goals: goals{frames: 1.05}},
			Scenario{Name: "size_best", About: "The same with --compress best, against zstd -9", Input: in,
				Job:       tool.Job{Action: tool.Store, Options: []string{"--compress", "best"}},
				yardstick: yardstick{tool: tool.Zstd, label: "-9", job: spelled(tool.Store, "-q -9 {in} -o {out}/all.zst")}, goals: goals{frames: 1}},
		)
	}
	return all
}
