// Package report renders what capsplit knows about a capture, for people and
// for scripts: rows of sessions, and the overview that info shows.
//
// Memory does not grow with the number of rows. Text that came from a capture
// or a file name stays text in every format. Nothing here is for concurrent use.
package report

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

// A Format is a way to write a report. It is a pflag.Value.
type Format uint8

// The formats. Rows in JSON are JSON Lines: an object on each line.
const (
	Table Format = iota
	CSV
	JSON
	formatCount
)

// String returns the format's name.
func (f Format) String() string { return [formatCount]string{"table", "csv", "json"}[f] }

// Type names the value in a command's help.
func (Format) Type() string { return "FORMAT" }

// Set reads a format's name, in any letter case.
func (f *Format) Set(name string) error {
	for format := range formatCount {
		if strings.EqualFold(name, format.String()) {
			*f = format
			return nil
		}
	}
	return fmt.Errorf("there is no format %q; use table, csv or json", name)
}

// FormatOfFile returns JSON for a name that asks for it, and otherwise CSV.
func FormatOfFile(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	return CSV
}

func utc(t pcapio.Time) time.Time { return time.Unix(t.Seconds, int64(t.Nanos)).UTC() }

// appendTime writes RFC 3339 in UTC, in microseconds unless that would lose digits.
func appendTime(dst []byte, t pcapio.Time) []byte {
	// Only the standard layouts are formatted quickly, so the fraction is added here.
	dst = utc(t).AppendFormat(dst, time.RFC3339)
	dst[len(dst)-1] = '.'
	for unit := int32(1e8); unit >= 1000 || unit > 0 && t.Nanos%1000 != 0; unit /= 10 {
		dst = append(dst, byte('0'+t.Nanos/unit%10))
	}
	return append(dst, 'Z')
}
