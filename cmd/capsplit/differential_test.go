package main_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

var (
	usualSeeds = flag.Int("differential.seeds", seedsByDefault(), "draw from this many fixed seeds")
	freshFor   = flag.Duration("differential.for", 0, "draw from fresh seeds for this long")
	onlyRoute  = flag.String("differential.route", "", "compare this route alone")
	onlySeed   = flag.Uint64("differential.seed", 0, "draw from this seed alone")
	release    = flag.String("differential.release", "", "the absolute path of a released program, whose archives and sidecars are to be read")
)

const queriesPerCapture = 6

var routes = []route{fromFile, fromPipe, fromArchive, fromPipedArchive, fromSidecar, fromPieces, fromIndexedPieces, fromStore}

// seedsByDefault keeps the run under the race detector short.
func seedsByDefault() int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 4
	}
	return 16
}

// TestDifferential holds the program to one promise: the same packets and options
// give the same output, by whatever route they come and on any number of threads.
func TestDifferential(t *testing.T) {
	t.Parallel()
	if *onlyRoute != "" {
		compareRoutes(t, []route{route(*onlyRoute)})
		return
	}
	compareRoutes(t, routes)
}

func TestReleasedIndexesAnswerAsScansDo(t *testing.T) {
	if *release == "" {
		t.Skip("make compat builds the release and runs this")
	}
	released := []route{fromReleasedArchive, fromReleasedSidecar}
	compareRoutes(t, released)

	// The release indexed these packets as belonging to no session.
	in := newInputs(t, testcap.VariedOf(testcap.PKTAP, testcap.Random(1, 3000, 200)), 1)
	if kept := in.run(query{split, []string{"-w", "-", "-port", "53"}, nil}, fromFile, 1); !kept.wrotePackets() {
		t.Fatalf("a scan finds no session in PKTAP: %s", kept.messages)
	}
	for _, selection := range [][]string{{"-ip", "10.0.0.7"}, {"-port", "53"}, {"--proto", "udp"}, {"--id", "0"}, {"--id", "3"}, {"-f", "tcp port 80"}} {
		for _, q := range []query{{split, []string{"-w", "-"}, [][]string{selection}}, {list, nil, [][]string{selection}}} {
			for _, r := range released {
				if difference := in.run(q, r, 2).difference(in.run(q, fromFile, 2)); difference != "" {
					t.Errorf("PKTAP, %s: %s", shellWords(in.commandLine(q, r, 2)), difference)
				}
			}
		}
	}
}

// coverage shows that the comparisons were not all of empty outputs and full scans.
type coverage struct {
	captures, queries, withPackets int
	narrowed                       map[route]int
}

func compareRoutes(t *testing.T, routes []route) {
	covered := coverage{narrowed: map[route]int{}}
	try := func(seed uint64) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { compareOnSeed(t, seed, routes, &covered) })
	}
	defer func() { t.Logf("%+v", covered) }()
	switch {
	case *onlySeed != 0:
		try(*onlySeed)
	case *freshFor > 0:
		for end := time.Now().Add(*freshFor); time.Now().Before(end); {
			try(1 + rand.Uint64N(1e9))
		}
	default:
		for seed := range uint64(*usualSeeds) {
			try(seed + 1)
		}
	}
	if t.Failed() || covered.captures < 16 {
		return
	}
	if covered.withPackets < covered.queries/4 {
		t.Error("too few queries wrote any packet")
	}
	if slices.Contains(routes, fromArchive) && (covered.narrowed[fromArchive] == 0 || covered.narrowed[fromSidecar] == 0) {
		t.Error("no capture was big enough for its index to narrow a read")
	}
}

// conversationsFor makes most captures small. Every fourth fills dozens of an
// index's chunks, and every 32nd more than one segment of an archive.
func conversationsFor(seed uint64, random *rand.Rand) int {
	switch {
	case seed%32 == 0:
		return 2500
	case seed%4 == 0:
		return 300
	}
	return 1 + random.IntN(30)
}

func compareOnSeed(t *testing.T, seed uint64, routes []route, covered *coverage) {
	random := rand.New(rand.NewPCG(seed, 0))
	in := newInputs(t, testcap.NewVaried(random, conversationsFor(seed, random)), seed)
	covered.captures++
	for done := 0; done < queriesPerCapture; {
		q := drawQuery(random, in.facts(random))
		want := map[route]outcome{fromFile: in.run(q, fromFile, 1)}
		if want[fromFile].status == statusUsage {
			continue
		}
		done++
		covered.queries++
		if want[fromFile].wrotePackets() {
			covered.withPackets++
		}
		for _, r := range routes {
			if r == fromStore && len(in.capture.FirstSection().Packets()) == 0 {
				continue // an empty store has no archive that could keep the capture's header
			}
			c := comparison{q, r, []int{1, 2, 32}[random.IntN(3)]}
			if _, known := want[r.reference()]; !known {
				want[r.reference()] = in.run(q, r.reference(), 1)
			}
			got := in.run(q, r, c.threads)
			if difference := got.difference(want[r.reference()]); difference != "" {
				t.Errorf("from %s, %s", r, difference)
				c.report(in)
				return
			}
		}
	}
	for _, r := range []route{fromArchive, fromSidecar} {
		for range 4 {
			if in.ready[r] && in.skipsMost(r, in.facts(random)["client_port"]) {
				covered.narrowed[r]++
				break
			}
		}
	}
}

type comparison struct {
	query   query
	route   route
	threads int
}

func (c comparison) difference(in *inputs) string {
	return in.run(c.query, c.route, c.threads).difference(in.run(c.query, c.route.reference(), 1))
}

// report drops options and records for as long as the difference stays, and keeps
// the files that show it.
func (c comparison) report(in *inputs) {
	end := time.Now().Add(10 * time.Second)
	c.query.options = minimal(c.query.options, end, func(options [][]string) bool {
		smaller := c
		smaller.query.options = options
		return smaller.difference(in) != ""
	})
	minimal(in.capture.Records, end, func(records []testcap.VariedRecord) bool {
		capture := in.capture
		capture.Records = records
		smaller := newInputs(in.t, capture, in.seed)
		differs := c.difference(smaller) != ""
		if differs {
			in, smaller = smaller, in
		}
		in.check(os.RemoveAll(smaller.dir))
		return differs
	})
	kept, err := os.MkdirTemp("", "capsplit-differential-")
	in.check(err)
	in.check(os.CopyFS(kept, os.DirFS(in.dir)))
	in.t.Logf("cut down to %d records, %s\nCompare these, each in a new folder under %s, or repeat with -differential.seed %d:\ncapsplit %s\ncapsplit %s",
		len(in.capture.Records), c.difference(in), kept, in.seed,
		shellWords(in.commandLine(c.query, c.route, c.threads)), shellWords(in.commandLine(c.query, c.route.reference(), 1)))
}

// minimal removes ever shorter runs of items while fails holds, until the end of its time.
func minimal[T any](items []T, end time.Time, fails func([]T) bool) []T {
	for size := (len(items) + 1) / 2; size > 0; size /= 2 {
		for at := 0; at < len(items) && time.Now().Before(end); {
			if fewer := slices.Concat(items[:at], items[min(at+size, len(items)):]); fails(fewer) {
				items = fewer
			} else {
				at += size
			}
		}
	}
	return items
}
