package capsplit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/capsplit/capsplit/internal/dataset"
)

// DatasetOptions adjust [Input.Dataset]. The zero value is the default for each,
// and text is spelled as on the command line.
type DatasetOptions struct {
	// Rows. FirstPackets, FirstBytes, SnapLength and Layer of [Options] shape them too.

	Model         string  // "sequence" (default), "stats", "cic", "ustc", "yatc", "netmamba" or "etbert"
	Features      string  // numbers for each packet, "size,direction,gap", or "stats" or "cic"
	WithPayload   bool    // take only the packets that have a payload
	Offset        *uint64 // leave out so many bytes of each packet
	HeaderBytes   *uint64 // begin each packet's slot with so many bytes of its headers
	ZeroAddresses bool    // zero the IP addresses, and keep the checksums
	Shape         string  // of a row: "28x28"

	// NoReuse (--reuse=false) keeps in one row the TCP connections that use the same ports.
	NoReuse bool
	// Like (--like) is the directory of an earlier dataset, whose options and class numbers this one takes.
	Like string

	// Labels.

	Label         string   // "folder" (default), "file", "name", or the path of a truth file
	Labels        []string // the paths of further truth files
	LabelMap      []string // the headings of a truth file's columns: "src=Attacker"
	DefaultLabel  string   // for the sessions that nothing else labels
	LabelColumn   string   // the heading of a truth file's labels
	LabelZone     string   // of its times that name none: "UTC", "-03:00", "Europe/Berlin"
	LabelDates    string   // "dmy" or "mdy"
	LabelPMBefore uint64   // its hours below this are in the afternoon

	// Choosing and splitting.

	DropEmpty, Unique        bool // leave out rows that are all padding, and repeated ones
	MinPerClass, MaxPerClass uint64
	Split                    string // percentages for training, validation and test: "80/10/10"
	SplitBy                  string // what never spans two splits: "session" (default), "client", "server", "file" or "time"
	Seed                     uint64

	// Join says that the inputs are datasets, or directories of shards, whose rows are taken as they are.
	Join bool
	// Command is recorded in dataset.json.
	Command []string
}

// A givenFlag is an option's name, and whether it is set.
type givenFlag struct {
	name string
	set  bool
}

// firstGiven returns the name of the first option that is set, or "".
func firstGiven(flags ...givenFlag) string {
	if i := slices.IndexFunc(flags, func(f givenFlag) bool { return f.set }); i >= 0 {
		return flags[i].name
	}
	return ""
}

// checkJoin refuses the options that apply only to captures.
func (d *DatasetOptions) checkJoin() error {
	flag := cmp.Or(d.truthFlag(), firstGiven(
		givenFlag{"--model", d.Model != ""}, givenFlag{"--features", d.Features != ""}, givenFlag{"--with-payload", d.WithPayload},
		givenFlag{"--offset", d.Offset != nil}, givenFlag{"--header-bytes", d.HeaderBytes != nil}, givenFlag{"--zero-addresses", d.ZeroAddresses},
		givenFlag{"--shape", d.Shape != ""}, givenFlag{"--label", d.Label != "" || len(d.Labels) > 0}, givenFlag{"--default-label", d.DefaultLabel != ""}))
	if flag != "" {
		return fmt.Errorf("%s cannot be used with --join, which takes rows and labels as they are", flag)
	}
	return nil
}

// choice checks and parses the options that choose and split rows.
func (d *DatasetOptions) choice(o *Options) (c dataset.Choice, err error) {
	c = dataset.Choice{DropEmpty: d.DropEmpty, Unique: d.Unique, MinPerClass: d.MinPerClass, MaxPerClass: d.MaxPerClass, Seed: d.Seed}
	needsAllRows := firstGiven(givenFlag{"--split", d.Split != ""}, givenFlag{"--unique", d.Unique},
		givenFlag{"--min-per-class", d.MinPerClass > 0}, givenFlag{"--max-per-class", d.MaxPerClass > 0})
	switch {
	case o.Shards > 0 && needsAllRows != "":
		return c, fmt.Errorf("%s needs all rows, so it cannot be used with --shard; give it to 'capsplit dataset --join' when the shards have finished", needsAllRows)
	case d.Split == "" && d.SplitBy != "":
		return c, errors.New("--split-by needs --split, such as --split 80/10/10")
	case d.Split == "" && d.MaxPerClass == 0 && d.Seed != 0:
		return c, errors.New("--seed has no effect without --split or --max-per-class")
	case d.Split == "":
		return c, nil
	}
	c.Shares, err = dataset.ParseShares(d.Split)
	if err != nil {
		return c, flagged("--split", err)
	}
	c.SplitBy, err = dataset.ParseUnit(cmp.Or(d.SplitBy, "session"))
	if c.SplitBy == dataset.ByTime && d.MaxPerClass == 0 && d.Seed != 0 {
		return c, errors.New("--seed has no effect on --split-by time")
	}
	return c, flagged("--split-by", err)
}
