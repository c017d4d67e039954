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

// appendTime writes RFC 3339 in UTC, with six decimals, or nine if the time has nanoseconds.
func appendTime(dst []byte, t pcapio.Time) []byte {
	// Only the standard layouts are formatted quickly, so the fraction is added here.
	dst = utc(t).AppendFormat(dst, time.RFC3339)
	dst[len(dst)-1] = '.'
	lastUnit := int32(1000)
	if t.Nanos%1000 != 0 {
		lastUnit = 1
	}
	for unit := int32(1e8); unit >= lastUnit; unit /= 10 {
		dst = append(dst, byte('0'+t.Nanos/unit%10))
	}
	return append(dst, 'Z')
}

func formatTime(t pcapio.Time) string { return string(appendTime(nil, t)) }
