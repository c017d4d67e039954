package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/session"
)

// Summary shows the closing summary. canKeepAll says that --all would give the
// unclassified packets a bucket.
func (c *Console) Summary(s *capsplit.Summary, canKeepAll bool) {
	c.Note(s.String())
	if s.Unclassified > 0 {
		c.Note(describeUnclassified(s, canKeepAll))
	}
	if s.Duplicate > 0 {
		c.Note("--dedup dropped " + units.Counted(s.Duplicate, "duplicate"))
	}
	if s.Dropped > 0 {
		c.Note(fmt.Sprintf("the capture itself reports %s dropped while capturing", units.Counted(s.Dropped, "packet")))
	}
	if s.StreamGaps > 0 {
		c.Note(fmt.Sprintf("the streams have %s, where %s were not captured", units.Counted(s.StreamGaps, "gap"), units.Counted(s.StreamGapBytes, "byte")))
	}
	if s.InputsSkipped > 0 {
		c.Note(fmt.Sprintf("skipped %s (not captures, or earlier outputs); -v says which", units.Counted(s.InputsSkipped, "file")))
	}
	line := "wrote " + units.Counted(s.Files, "file")
	if s.Inputs > 1 {
		line += " from " + units.Counted(s.Inputs, "input")
	}
	if s.Output != "" && s.Files > 0 {
		line += " to " + s.Output
	}
	if s.InputsFailed > 0 {
		line += fmt.Sprintf(" (%s failed)", units.Counted(s.InputsFailed, "other input"))
	}
	c.Note(fmt.Sprintf("%s in %.2f s", line, s.Seconds))
}

// describeUnclassified says why packets got no bucket.
func describeUnclassified(s *capsplit.Summary, canKeepAll bool) string {
	wording := map[session.Reason]string{
		session.UnknownLink:  "of an unknown link type",
		session.NotIP:        "not IP",
		session.Malformed:    "with a cut or malformed header",
		session.NotTCPOrUDP:  "neither TCP nor UDP",
		session.LoneFragment: "without their first fragment",
		session.NoMAC:        "without a MAC address",
		session.NoBSSID:      "without a BSSID",
		session.NoVLAN:       "without a VLAN tag",
		session.NotTCP:       "not TCP",
	}
	var parts []string
	for reason := range session.Reasons {
		if count := s.UnclassifiedByReason[reason.String()]; count > 0 {
			parts = append(parts, units.FormatCount(count)+" "+cmp.Or(wording[reason], "with "+strings.ReplaceAll(reason.String(), "_", " ")))
		}
	}
	line := "unclassified: " + strings.Join(parts, ", ")
	if canKeepAll {
		line += "; use --all to keep them"
	}
	return line
}
