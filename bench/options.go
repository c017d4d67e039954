package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/scenario"
)

// options is a command line that has been checked.
type options struct {
	command   string
	scenarios []scenario.Scenario
	settings  report.Settings
	tools     scenario.Locations
	earlier   *report.Run // to compare with, or nil
	list      bool

	out, scratch, disk, cgroup string

	soak     time.Duration
	soakRate float64 // in MB/s
}

// rawFlags holds the flags that parseOptions converts to other values.
type rawFlags struct {
	quick               bool
	only, data, compare string
	traffic             []string
}

// shortestSoak gives ten samples after the warm-up quarter.
const shortestSoak = 15 * time.Second

// quickFlags is what --quick stands for. A flag that is given as well wins.
func quickFlags() map[string]string {
	return map[string]string{"scale": "0.004", "repeats": "1", "budget": "10ms", "limit": "2s"}
}

func defineFlags(o *options, raw *rawFlags) *flag.FlagSet {
	f := flag.NewFlagSet("go run ./bench", flag.ContinueOnError)
	f.BoolVar(&raw.quick, "quick", false, "run every scenario once on tiny inputs, as a smoke test")
	f.StringVar(&raw.only, "only", "", "run only these scenarios or sets, a comma `list`")
	f.BoolVar(&o.list, "list", false, "show the sets and scenarios, and run nothing")
	f.StringVar(&raw.data, "data", "", "use the real captures at this `path`, a file or a folder, in place of the generated sample")
	f.Func("traffic", "repeat the real captures at this `path` under new addresses, in place of generated traffic; may repeat", func(path string) error {
		captures, err := findCaptures(path, ".gz")
		raw.traffic = append(raw.traffic, captures...)
		return err
	})
	f.StringVar(&o.out, "out", "bench-results", "the `directory` for the reports")
	f.StringVar(&raw.compare, "compare", "", "flag changes since this earlier results.json `file`")
	f.StringVar(&o.scratch, "scratch", directoryOrTemp("/dev/shm"), "a `directory` on the file system to measure, tmpfs or a disk")
	f.StringVar(&o.disk, "disk", directoryOrTemp("/var/tmp"), "a `directory` on a real disk, for the cold and the tenfold inputs")
	f.StringVar(&o.cgroup, "cgroup", "", "a control group `directory` of yours, under which cold_confined can limit the page cache too")

	f.Float64Var(&o.settings.Scale, "scale", 1, "multiply the sizes of generated and repeated inputs by this `factor`")
	f.IntVar(&o.settings.Repeats, "repeats", 5, "the most timed runs of a tool, after its warm-up")
	f.DurationVar(&o.settings.Budget, "budget", 2*time.Second, "repeat a peer only as often as fits in this time; capsplit and yardsticks get four times as long")
	f.DurationVar(&o.settings.Limit, "limit", time.Minute, "stop a peer's run after this time")
	f.Float64Var(&o.settings.Cutoff, "cutoff", 0, "also stop a peer, though not in its first 5 s, at this `multiple` of capsplit's time")

	f.DurationVar(&o.soak, "soak", 0, "feed capsplit ever-new sessions for this long; no scenario runs unless --only names it")
	f.Float64Var(&o.soakRate, "soak-rate", 4, "the soak's rate in `MB/s`; each is about 3,000 sessions")

	f.StringVar(&o.tools.Capsplit, "capsplit", "", "measure this `binary` instead of building one")
	f.StringVar(&o.tools.WindowsBuild, "windows-build", "", "also run this capsplit.exe `binary` under Wine")
	f.Func("dotnet", "run SplitCap under Wine, not Mono, on the dotnet.exe of .NET Core 3.1 at this `path`", func(path string) (err error) {
		if o.tools.Dotnet, err = filepath.Abs(path); err == nil {
			_, err = os.Stat(path)
		}
		return err
	})
	f.StringVar(&o.tools.Python, "python", "", "the `path` of a Python with pandas, if python3 on PATH lacks it")
	o.tools.Peers = map[string]string{}
	for _, name := range scenario.PeerNames() {
		f.Func(strings.ToLower(name), "the `path` of "+name+", if it is not on PATH", func(path string) error {
			o.tools.Peers[name] = path
			return nil
		})
	}
	return f
}

func parseOptions(args []string, help io.Writer) (o options, err error) {
	var raw rawFlags
	flags := defineFlags(&o, &raw)
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(help)
		flags.Usage()
		return o, err
	} else if err != nil {
		return o, fmt.Errorf("%w; --help lists the flags", err)
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; name scenarios with --only", flags.Arg(0))
	}
	if raw.quick {
		if err := setUnlessGiven(flags, quickFlags()); err != nil {
			return o, err
		}
	}
	o.command = strings.Join(append([]string{flags.Name()}, args...), " ")
	if err := o.validate(); err != nil {
		return o, err
	}
	if raw.compare != "" {
		if o.earlier, err = report.Read(raw.compare); err != nil {
			return o, fmt.Errorf("--compare: %w", err)
		}
	}
	if o.soak == 0 || raw.only != "" {
		o.scenarios, err = raw.scenarios(o.settings.Scale)
	}
	return o, err
}

func setUnlessGiven(flags *flag.FlagSet, values map[string]string) error {
	flags.Visit(func(given *flag.Flag) { delete(values, given.Name) })
	for name, value := range values {
		if err := flags.Set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (o options) validate() error {
	switch s := o.settings; {
	case !(s.Scale > 0 && s.Scale <= 1000):
		return errors.New("--scale must be above 0 and at most 1000")
	case s.Repeats < 1, s.Limit <= 0, !(o.soakRate > 0):
		return errors.New("--repeats, --limit and --soak-rate must be above 0")
	case s.Budget < 0, !(s.Cutoff >= 0):
		return errors.New("--budget and --cutoff must not be negative")
	case o.soak != 0 && o.soak < shortestSoak:
		return fmt.Errorf("--soak needs at least %s to tell growth", shortestSoak)
	}
	return nil
}

func (raw rawFlags) scenarios(scale float64) (selected []scenario.Scenario, err error) {
	var captures []string
	if raw.data != "" {
		if captures, err = findCaptures(raw.data, ""); err != nil {
			return nil, fmt.Errorf("--data: %w", err)
		}
	}
	names := strings.FieldsFunc(raw.only, func(r rune) bool { return r == ',' || r == ' ' })
	return scenario.Select(scenario.All(scale, captures, raw.traffic), names)
}

// findCaptures recognises captures by their extension, as the peers do. It ignores the suffix compressed, if that is given.
func findCaptures(root, compressed string) (captures []string, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(path, compressed)))
		if err == nil && !entry.IsDir() && slices.Contains([]string{".pcap", ".pcapng", ".cap"}, extension) {
			captures = append(captures, path)
		}
		return err
	})
	if err == nil && captures == nil {
		err = fmt.Errorf("%s holds no .pcap, .pcapng or .cap file", root)
	}
	return captures, err
}

func directoryOrTemp(preferred string) string {
	if info, err := os.Stat(preferred); err == nil && info.IsDir() {
		return preferred
	}
	return os.TempDir()
}
