package main

import (
	"io"
	"strings"
	"testing"
)

func TestOnlySelectsNamesAndSets(t *testing.T) {
	for args, want := range map[string]string{
		"--only classic": "split_session split_flow split_host split_hostpair split_mac split_nosplit filter_ip filter_port filter_ip_port " +
			"split_l7 archive_create archive_with_index mmap_off mmap_on pipeline_off pipeline_on strategy_bssid",
		"--only short,Many":        "folder pipe many",
		"--soak 1m":                "",
		"--soak 1m --only nosplit": "nosplit",
	} {
		o, err := parseOptions(strings.Fields(args), io.Discard)
		var names []string
		for _, s := range o.scenarios {
			names = append(names, s.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestAGivenFlagBeatsQuick(t *testing.T) {
	o, err := parseOptions([]string{"--repeats", "3", "--quick"}, io.Discard)
	if err != nil || o.settings.Repeats != 3 || o.settings.Scale >= 1 {
		t.Errorf("got %+v, %v", o.settings, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"--only mixed,mxied":  `"mxied"`,
		"mixed":               "--only",
		"--scale NaN":         "--scale",
		"--repeats 0":         "--repeats",
		"--soak 1s":           "at least 15s",
		"--data .":            "holds no .pcap",
		"--compare none.json": "none.json",
		"--dotnet none.exe":   "none.exe",
		"--fast":              "--help",
	} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
