package dataset

import (
	"fmt"

	"github.com/capsplit/capsplit/internal/dataset/truth"
	"github.com/capsplit/capsplit/internal/units"
)

// TruthCounts say how truth files have labelled the sessions, before any row was left out for another reason.
type TruthCounts struct {
	ByRow      uint64 `json:"sessions_labelled_by_row"`
	ByDefault  uint64 `json:"sessions_labelled_by_default"`
	Unlabelled uint64 `json:"sessions_unlabelled"`
	// Conflicting counts the sessions that equal rows label differently.
	Conflicting uint64 `json:"sessions_conflicting"`
	// Rows and RowsUnmet are nil after a join of datasets that are not the shards of one job.
	Rows      *uint64 `json:"rows,omitempty"`
	RowsUnmet *uint64 `json:"rows_without_session,omitempty"`
}

// A TruthRecord is what a description says of truth files.
type TruthRecord struct {
	TruthCounts
	// Tally is kept only by a shard. A row that has met no session there may have met one in another.
	Tally *truth.Tally `json:"tally,omitempty"`
}

func (c *TruthCounts) countRows(tally *truth.Tally) {
	c.Rows, c.RowsUnmet = new(tally.Rows), new(tally.Unmet())
}

// truthRecord returns nil unless the labels come from truth files.
func (l *Labels) truthRecord(isShard bool) *TruthRecord {
	if l.Truth == nil {
		return nil
	}
	record, tally := &TruthRecord{TruthCounts: l.counts}, l.Truth.Tally()
	record.countRows(tally)
	if isShard {
		record.Tally = tally
	}
	return record
}

// joinTruthRecords returns nil unless each dataset has a record.
func joinTruthRecords(datasets []Stored) *TruthRecord {
	var joined TruthRecord
	var tally *truth.Tally
	for i, s := range datasets {
		if s.Truth == nil {
			return nil
		}
		joined.ByRow += s.Truth.ByRow
		joined.ByDefault += s.Truth.ByDefault
		joined.Unlabelled += s.Truth.Unlabelled
		joined.Conflicting += s.Truth.Conflicting
		if i == 0 {
			tally = s.Truth.Tally
		} else if tally != nil && (s.Truth.Tally == nil || !tally.Merge(s.Truth.Tally)) {
			tally = nil
		}
	}
	if tally != nil {
		joined.countRows(tally)
	} else if len(datasets) == 1 {
		joined.TruthCounts = datasets[0].Truth.TruthCounts
	}
	return &joined
}

// truthDigest tells apart the truth files of shards. It is empty if there were none.
func (d *Description) truthDigest() string {
	if d.Truth == nil || d.Truth.Tally == nil {
		return ""
	}
	return d.Truth.Tally.Digest
}

func (c *TruthCounts) line() string {
	line := fmt.Sprintf("sessions labelled: %s by a row, %s by default, %s not at all",
		units.FormatCount(c.ByRow), units.FormatCount(c.ByDefault), units.FormatCount(c.Unlabelled+c.Conflicting))
	if c.Rows != nil && c.RowsUnmet != nil {
		line += fmt.Sprintf("; truth rows that met no session: %s of %s", units.FormatCount(*c.RowsUnmet), units.FormatCount(*c.Rows))
	}
	return line
}
