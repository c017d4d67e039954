package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
)

// rsplitcapModes holds the options that only RSplitCap's command lines have. With
// them, --archive may name the input, and -o may name a file.
type rsplitcapModes struct {
	mode, extract string
	listFlows     bool
}

func (m *rsplitcapModes) flags() section {
	s := newSection("")
	s.option("mode", "", "MODE", "", func(text string) error {
		modes := []string{"split", "archive", "extract"}
		chosen, err := units.Choose(text, modes...)
		m.mode = modes[chosen]
		return err
	})
	s.option("extract", "", "ID", "", into(&m.extract, nonEmpty))
	s.BoolVar(&m.listFlows, "list-flows", false, "")
	for _, name := range []string{"mode", "extract", "list-flows"} {
		s.Lookup(name).Hidden = true
	}
	return s
}

// rewrite turns the modes into ordinary options.
func (m *rsplitcapModes) rewrite(c *commandLine) error {
	queries := m.listFlows || m.extract != ""
	readsArchive := m.mode == "extract" || m.mode == "" && queries
	switch {
	case m.mode == "archive" && c.archive == "":
		return errors.New("--mode archive needs --archive FILE")
	case m.mode == "split" && c.archive != "":
		return errors.New("--mode split writes no archive; leave out --archive, or use --mode archive")
	case m.mode == "extract" && c.archive == "" && len(c.paths) == 0:
		return errors.New("--mode extract needs the archive to read: --archive FILE")
	case readsArchive && c.archive != "":
		c.paths = append(c.paths, c.archive)
		c.archive = ""
	}
	if m.extract == "" {
		return nil
	}
	if err := c.addIDs(m.extract); err != nil {
		return fmt.Errorf("--extract: %w", err)
	}
	if c.file != "" {
		return nil
	}
	// With --extract, -o names the file, or the directory that gets flow_ID.pcap.
	c.file = cmp.Or(c.directory, ".")
	c.directory = ""
	info, err := os.Stat(c.file)
	if err == nil && info.IsDir() {
		c.file = filepath.Join(c.file, "flow_"+m.extract+".pcap")
		return job.RefuseLink(c.file)
	}
	return nil
}

// dropSplitOptions clears the options that RSplitCap accepts beside --list-flows and that list would refuse.
func dropSplitOptions(o *capsplit.Options) {
	o.Group = ""
	o.Type = ""
	o.Delete = false
	o.NoSecondaryIndex = false
}
