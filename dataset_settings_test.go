package capsplit

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
)

// An option that shapes rows and is no setting would let --like and --join mix different rows in silence.
func TestEveryOptionOfADatasetIsASettingOrShapesNoRow(t *testing.T) {
	shapesNoRow := strings.Fields(`
		recursive salvage shift shard
		ip port proto since until last community-id id packet name ja4 app contains regex match exclude where related whole-sessions
		d hits index-dir columns summary receipt strict threads p flush no-mmap no-pipeline`)
	var d DatasetOptions
	var o Options
	isSetting := map[string]bool{}
	for _, s := range append(o.sessionSettings(), d.contentSettings(&o)...) {
		isSetting[s.name] = true
	}
	isSetting["s"], isSetting["f"] = isSetting["group"], isSetting["filter"]
	for _, opt := range o.table(&job.Job{}) {
		name := strings.TrimLeft(opt.flag, "-")
		if opt.takenBy&opDataset != 0 && isSetting[name] == slices.Contains(shapesNoRow, name) {
			t.Errorf("%s must be either in sessionSettings or in this test's list", opt.flag)
		}
	}
	// The options of a model are not in that table.
	for _, field := range reflect.VisibleFields(reflect.TypeFor[dataset.RowOptions]()) {
		isItsFlag := func(name string) bool {
			return strings.HasPrefix(strings.ToLower(field.Name), strings.ReplaceAll(name, "-", ""))
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(isSetting)), isItsFlag) {
			t.Errorf("RowOptions.%s is not in contentSettings", field.Name)
		}
	}
}

func TestSettingsAreReadFromAnEarlierCommand(t *testing.T) {
	for command, want := range map[string]dataset.Settings{
		"capsplit dataset in.pcap --features size --first-packets 3 -o d":          {"group": "session"},
		"capsplit dataset -IDLE 120 --reuse in.pcap --min-bytes=1KiB":              {"group": "session", "idle": "2m0s", "reuse": "true", "min-bytes": "1024"},
		"capsplit dataset --dedup a --reorder=5s --reuse=false -- --idle":          {"group": "session", "dedup": "5ms", "reorder": "true"},
		"capsplit dataset --tunnel Inner --tunnel-port vxlan=1 -tunnel-port GTP=2": {"group": "session", "tunnel": "inner", "tunnel-port": "gtp=2,vxlan=1"},
		"capsplit dataset -f tcp -flen>9 --dedup=0":                                {"group": "session", "filter": "(tcp) or (len>9)", "dedup": "1ns"},
		"capsplit dataset --whole-sessions -f len>9":                               {"group": "session"},
		"capsplit dataset --join parts":                                            nil,
		"":                                                                         nil,
	} {
		if got, _ := settingsOfCommand(strings.Fields(command)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %v", command, got)
		}
	}
}

func FuzzSettingsOfCommand(f *testing.F) {
	f.Add("-idle 2m --tunnel-port=vxlan=1 -ftcp --dedup --label name --min-packets")
	f.Fuzz(func(t *testing.T, command string) {
		recorded, _ := settingsOfCommand(strings.Split("dataset "+command, " "))
		var d DatasetOptions
		var o Options
		if err := d.takeSettings(&dataset.Content{Settings: recorded}, &o); err != nil {
			t.Fatalf("%v cannot be read again: %v", recorded, err)
		}
	})
}
