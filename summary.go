package capsplit

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/session"
)

// A Summary accounts for every packet of a run:
//
//	Read = Written + Filtered + Unclassified + Unconfirmed
//
// A method returns one also with an error, unless the run was refused before it
// began. Its JSON is that of --summary.
type Summary struct {
	Read         uint64 `json:"packets_read"`         // also those that an index ruled out unread
	Written      uint64 `json:"packets_written"`      // in a file that a reader can open; in two files, a packet counts once
	Filtered     uint64 `json:"packets_filtered"`     // dropped by a selection or a limit
	Unclassified uint64 `json:"packets_unclassified"` // selected, but without a bucket
	Unconfirmed  uint64 `json:"packets_unconfirmed"`  // meant for a file that could not be written
	Dropped      uint64 `json:"packets_dropped"`      // lost while capturing, by the capture's own statistics
	Duplicate    uint64 `json:"packets_duplicate"`    // among the filtered: dropped by Options.Dedup
	Late         uint64 `json:"packets_late"`         // of a stream: came too late for Options.Reorder
	Unmasked     uint64 `json:"packets_unmasked"`     // written, though a mask or pseudonyms could not reach all of their headers

	UnclassifiedByReason map[string]uint64 `json:"unclassified_by_reason"`

	Files          uint64  `json:"files"`          // written or added to
	Inputs         uint64  `json:"inputs"`         // that were read; merged ones count as one
	InputsFailed   uint64  `json:"inputs_failed"`  // that could not be
	InputsSkipped  uint64  `json:"inputs_skipped"` // files in a directory that are not captures
	BytesRead      int64   `json:"bytes_read"`     // of the inputs as stored
	StreamGaps     uint64  `json:"stream_gaps"`    // holes in reassembled streams
	StreamGapBytes uint64  `json:"stream_gap_bytes"`
	Holes          uint64  `json:"holes"` // damaged stretches that Options.Salvage passed over
	Seconds        float64 `json:"seconds"`

	Warnings   []string `json:"warnings"`
	Errors     []string `json:"errors"`
	ExitStatus int      `json:"exit_status"` // as the command gives it

	// Dataset is set once Input.Dataset has finished one.
	Dataset *Dataset `json:"dataset,omitempty"`

	// Output is the directory or file that was written, or empty if there are several.
	Output string `json:"-"`
}

func newSummary() Summary {
	return Summary{UnclassifiedByReason: map[string]uint64{}, Warnings: []string{}, Errors: []string{}}
}

// add counts an input that was read.
func (s *Summary) add(outcome *job.Outcome) {
	s.Inputs++
	if s.Inputs == 1 {
		s.Output = outcome.Output
	} else if s.Output != outcome.Output {
		s.Output = ""
	}
	a := &outcome.Account
	s.Read += a.Read
	s.Written += a.Written
	s.Filtered += a.Filtered
	s.Unclassified += a.TotalUnclassified()
	s.Unconfirmed += a.Unconfirmed
	s.Dropped += a.Dropped
	s.Duplicate += outcome.Findings.Duplicates
	s.Late += outcome.Findings.Late
	s.Holes += outcome.Findings.Holes
	s.Unmasked += outcome.Unmasked
	s.BytesRead += a.Bytes
	s.Files += outcome.Files
	s.StreamGaps += outcome.Gaps
	s.StreamGapBytes += outcome.GapBytes
	for reason, count := range a.Unclassified {
		if count > 0 {
			s.UnclassifiedByReason[session.Reason(reason).String()] += count
		}
	}
}

// String says in one line what became of the packets.
func (s *Summary) String() string {
	line := fmt.Sprintf("%s read: %s written, %s filtered, %s unclassified", units.Counted(s.Read, "packet"),
		units.FormatCount(s.Written), units.FormatCount(s.Filtered), units.FormatCount(s.Unclassified))
	if s.Unconfirmed > 0 {
		line += fmt.Sprintf(", %s not known to be written", units.FormatCount(s.Unconfirmed))
	}
	return line
}

// writeSummary writes a summary: indented, unless the name asks for JSON Lines.
func (r *run) writeSummary(path string, summary *Summary) error {
	encoded, err := json.MarshalIndent(summary, "", "  ")
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".jsonl" || extension == ".ndjson" {
		encoded, err = json.Marshal(summary)
	}
	if err != nil {
		return err
	}
	return r.writeReport(path, func(out io.Writer) error {
		_, err := out.Write(append(encoded, '\n'))
		return err
	})
}

func (r *run) writeReport(path string, write func(io.Writer) error) error {
	if path == job.Standard {
		return write(namedWriter{r.options.stdout(), "standard output"})
	}
	return r.job.WriteReport(path, write)
}
