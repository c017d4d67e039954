package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/units"
)

// A Summary is the account of a whole command.
type Summary struct {
	pipeline.Account
	files.Result
	// Inputs were read, Failed could not be, and Skipped were not captures.
	Inputs, Failed, Skipped uint64
	Elapsed                 time.Duration
	Warnings, Errors        []string
	Status                  int
	// CanKeepAll is set if --all would give the unclassified packets a bucket.
	CanKeepAll bool

	// place is where the files are, or empty if that is more than one place.
	place string
}

// Add counts one input, whose files went to place.
func (s *Summary) Add(place string, account pipeline.Account, result files.Result) {
	if s.Inputs++; s.Inputs == 1 {
		s.place = place
	} else if s.place != place {
		s.place = ""
	}
	s.Account, s.Result = s.Account.Plus(account), s.Result.Plus(result)
}

// Describe says in one line what became of the packets.
func Describe(a pipeline.Account) string {
	line := fmt.Sprintf("%s read: %s written, %s filtered, %s unclassified", Counted(a.Read, "packet"),
		units.FormatCount(a.Written), units.FormatCount(a.Filtered), units.FormatCount(a.TotalUnclassified()))
	if a.Unconfirmed > 0 {
		line += fmt.Sprintf(", %s not known to be written", units.FormatCount(a.Unconfirmed))
	}
	return line
}

// Counted returns a number with its noun, as in "1 file" or "2 files".
func Counted(count uint64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return units.FormatCount(count) + " " + noun
}

// Summary shows the closing summary.
func (c *Console) Summary(s *Summary) {
	c.Note(Describe(s.Account))
	if s.TotalUnclassified() > 0 {
		c.Note(s.describeUnclassified())
	}
	if s.Dropped > 0 {
		c.Note(fmt.Sprintf("the capture itself reports %s dropped while capturing", Counted(s.Dropped, "packet")))
	}
	if s.Gaps > 0 {
		c.Note(fmt.Sprintf("the streams have %s, where %s were not captured", Counted(s.Gaps, "gap"), Counted(s.GapBytes, "byte")))
	}
	if s.Skipped > 0 {
		c.Note(fmt.Sprintf("skipped %s (not captures, or earlier outputs); -v says which", Counted(s.Skipped, "file")))
	}
	line := "wrote " + Counted(s.Files, "file")
	if s.Inputs > 1 {
		line += " from " + Counted(s.Inputs, "input")
	}
	if s.place != "" && s.Files > 0 {
		line += " to " + s.place
	}
	if s.Failed > 0 {
		line += fmt.Sprintf(" (%s failed)", Counted(s.Failed, "other input"))
	}
	c.Note(fmt.Sprintf("%s in %.2f s", line, s.Elapsed.Seconds()))
}

func (s *Summary) describeUnclassified() string {
	wording := [bucket.Reasons]string{
		bucket.UnknownLink:  "of an unknown link type",
		bucket.NotIP:        "not IP",
		bucket.Malformed:    "with a cut or malformed header",
		bucket.NotTCPOrUDP:  "neither TCP nor UDP",
		bucket.LoneFragment: "without their first fragment",
		bucket.NoMAC:        "without a MAC address",
		bucket.NoBSSID:      "without a BSSID",
		bucket.NoVLAN:       "without a VLAN tag",
		bucket.NotTCP:       "not TCP",
	}
	var parts []string
	for reason, count := range s.Unclassified {
		if count > 0 {
			parts = append(parts, units.FormatCount(count)+" "+wording[reason])
		}
	}
	line := "unclassified: " + strings.Join(parts, ", ")
	if s.CanKeepAll {
		line += "; use --all to keep them"
	}
	return line
}

// JSON returns the summary for scripts. Its field names are frozen.
func (s *Summary) JSON() []byte {
	reasons := map[string]uint64{}
	for reason, count := range s.Unclassified {
		if count > 0 {
			reasons[bucket.Reason(reason).String()] = count
		}
	}
	// Marshalling cannot fail: the value holds only numbers and strings.
	encoded, _ := json.MarshalIndent(struct {
		Read         uint64            `json:"packets_read"`
		Written      uint64            `json:"packets_written"`
		Filtered     uint64            `json:"packets_filtered"`
		Unclassified uint64            `json:"packets_unclassified"`
		Unconfirmed  uint64            `json:"packets_unconfirmed"`
		Dropped      uint64            `json:"packets_dropped"`
		Reasons      map[string]uint64 `json:"unclassified_by_reason"`
		Files        uint64            `json:"files"`
		Inputs       uint64            `json:"inputs"`
		Failed       uint64            `json:"inputs_failed"`
		Skipped      uint64            `json:"inputs_skipped"`
		Bytes        int64             `json:"bytes_read"`
		Gaps         uint64            `json:"stream_gaps"`
		GapBytes     uint64            `json:"stream_gap_bytes"`
		Seconds      float64           `json:"seconds"`
		Warnings     []string          `json:"warnings"`
		Errors       []string          `json:"errors"`
		Status       int               `json:"exit_status"`
	}{
		s.Read, s.Written, s.Filtered, s.TotalUnclassified(), s.Unconfirmed, s.Dropped, reasons,
		s.Files, s.Inputs, s.Failed, s.Skipped, s.Bytes, s.Gaps, s.GapBytes, s.Elapsed.Seconds(),
		append([]string{}, s.Warnings...), append([]string{}, s.Errors...), s.Status,
	}, "", "  ")
	return append(encoded, '\n')
}
