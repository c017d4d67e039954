package scenario

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

func (c catalog) everyday() []Scenario {
	compressed, store := c.real(), Job{Action: storeAction}
	compressed.Format = workload.Gzip
	return []Scenario{
		{Name: "real", About: "Sessions in repeated traffic", Input: c.real(), peers: true, yardstick: floor(), goals: goals{time: 1.3, flat: true}},
		{Name: "store_real", About: "An archive of repeated traffic", Input: c.real(), Job: store,
			yardstick: otherTool(zstdName, store), goals: goals{time: 0.7, size: 0.98, flat: true}},
		c.manyArchives(),
		{Name: "gzip", About: "Sessions from a gzip file", Input: compressed,
			yardstick: otherTool(pigzName, commandJob(readAction, "-t {in}")), goals: goals{time: 1, flat: true}},
		{Name: "folder", About: "A folder of captures with one short session each", Input: c.openings(3), Job: commandJob(splitAction, "-r {keep}/captures -o {out}"),
			hooks: runBefore("-r {in} -o {keep}/captures --prefix a"), yardstick: floor(), goals: goals{time: 3, flat: true}},
		{Name: "pipe", About: "Very many short sessions, to standard output", Input: c.openings(48),
			Job: printingJob(splitAction, "all"+workload.PipeExtension, "-r {in} --pipe"), yardstick: plainSplit(), goals: goals{time: 0.25}},
		{Name: "bundle", About: "Very many short sessions, into one zip", Input: c.openings(48),
			Job: commandJob(splitAction, "-r {in} --bundle {out}/all.zip"), yardstick: plainSplit(), goals: goals{time: 0.25}},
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
		Job: listJob("{keep}/archives --merge -port {port}"), filter: byRareSession, hooks: hooks{setup, verify},
		yardstick: otherTool(tcpdumpName, scan()), goals: goals{time: 0.1}}
}

// sizes uses the captures without repeating them, since a compressor could find the repeats.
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
			Scenario{Name: "size", About: "The size of an archive's packets, against zstd -1", Input: in, Job: Job{Action: storeAction},
				yardstick: otherTool(zstdName, Job{Action: storeAction}), goals: goals{frames: 1.05}},
			Scenario{Name: "size_best", About: "The same with --compress best, against zstd -9", Input: in,
				Job:       Job{Action: storeAction, Options: []string{"--compress", "best"}},
				yardstick: yardstick{tool: zstdName, label: "-9", job: commandJob(storeAction, "-q -9 {in} -o {out}/all.zst")}, goals: goals{frames: 1}},
		)
	}
	return all
}
