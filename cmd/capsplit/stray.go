package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter"
)

// checkStrayWords catches a part of an option's value that the shell has made an
// argument of its own. It would pass for a missing input, and the run would go
// on with the wrong selection or limit.
func (c *commandLine) checkStrayWords() error {
	missing := slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil || path == job.Standard
	})
	if len(missing) == 0 {
		return nil
	}
	if words := strings.Join(missing, " "); (len(c.paths) > 1 || c.options.Filters != nil) && isFilter(words) {
		return fmt.Errorf("%q names no file, and reads like a filter; put the whole filter in quotes after -f", words)
	}
	for _, word := range missing {
		if meaning := c.strayMeaning(word); meaning != "" {
			return fmt.Errorf("%q names no file, and reads like %s", word, meaning)
		}
	}
	return nil
}

// isFilter allows for a -f that has taken the first word.
func isFilter(words string) bool {
	var trial filter.Selection
	return trial.SetExpression(words) == nil || trial.SetExpression("tcp "+words) == nil
}

// strayMeaning says to which of the given options a word seems to belong, and
// how to write it. It returns "" if there is none.
func (c *commandLine) strayMeaning(word string) string {
	var trial filter.Selection
	o := &c.options
	for _, list := range []struct {
		flag  string
		items int
		add   func(string) error
	}{
		{"-ip", len(o.Addresses), trial.AddNetworks}, {"-port", len(o.Ports), trial.AddPorts},
		{"--proto", len(o.Protocols), trial.AddProtocols}, {"--community-id", len(o.CommunityIDs), trial.AddCommunityIDs},
		{"--id", len(o.IDs), trial.AddIDs}, {"--packet", len(o.Frames), trial.AddPackets},
	} {
		if list.items > 0 && list.add(word) == nil {
			return "another value of " + list.flag + "; join the values with commas and no spaces"
		}
	}
	_, notNumber := units.Count(word)
	_, notSize := units.Bytes("1 " + word)
	_, notDuration := units.Duration("1 " + word)
	_, notTime := units.Duration(word)
	hasAmount := strings.Contains(o.Group, "=") || o.Idle > 0 || o.Active > 0 || o.Shift != 0 || o.ShiftOf != nil || o.Last > 0 || o.MinBytes > 0 || o.FirstBytes > 0 || o.SnapLength > 0
	switch {
	case (!o.Since.IsZero() || !o.Until.IsZero()) && trial.SetSince("2000-01-01 "+word) == nil:
		return "a part of a time; put the whole time in quotes"
	case (o.Dedup > 0 || o.Reorder) && notTime == nil:
		return "the time of --dedup or --reorder; join it to the option, as in --dedup=" + word
	case hasAmount && (notSize == nil || notDuration == nil):
		return "a unit; write it with no space after its number, as in 2GiB or 5min"
	case o.Group != "" && notNumber == nil:
		return "a value that -s " + o.Group + " does not take; leave it out"
	}
	return ""
}
