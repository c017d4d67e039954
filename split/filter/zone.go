package filter

import (
	"slices"
	"strings"
	"time"
)

// unknownZone stands for a local zone that could not be loaded.
var unknownZone = time.FixedZone("unknown", 0)

// localZone returns the zone of times that name none, given the variable TZ and
// what package time made of it. That silently falls back to UTC, both for a name
// that it cannot load and for POSIX rules such as JST-9.
func localZone(variable string, loaded *time.Location) *time.Location {
	variable = strings.TrimPrefix(variable, ":")
	if loaded.String() != "UTC" || slices.Contains([]string{"", "UTC", "GMT", "Etc/UTC", "Etc/GMT"}, variable) {
		return loaded
	}
	// The only way to have rules parsed is as the last line of a zone file (RFC 8536).
	const placeholder = "?"
	counts := strings.Repeat("\x00", 16) + "\x00\x00\x00\x01" + "\x00\x00\x00\x02" // one zone, and its name's size
	part := "TZif2" + strings.Repeat("\x00", 15) + counts + strings.Repeat("\x00", 6) + placeholder + "\x00"
	zone, err := time.LoadLocationFromTZData(variable, []byte(part+part+"\n"+variable+"\n"))
	if err != nil {
		return unknownZone
	}
	if name, _ := time.Now().In(zone).Zone(); name == placeholder {
		return unknownZone
	}
	return zone
}
