package match

import (
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/filter"
)

// takeZeekHeader notes the columns if a line names those of a Zeek log with tabs,
// as Zeek or zeek-cut -m writes them.
func (r *listReader) takeZeekHeader(line string) bool {
	names, isHeader := strings.CutPrefix(line, "#fields\t")
	if !isHeader && strings.Contains(line, "\t") && strings.Contains(line, "id.orig_h") {
		isHeader = slices.Contains(strings.Split(line, "\t"), "id.orig_h")
	}
	if isHeader {
		r.zeekColumns = strings.Split(names, "\t")
	}
	return isHeader
}

// zeekEvent returns the fields of a line of a Zeek log with tabs, or nil for another line.
func (r *listReader) zeekEvent(line string) *eventFields {
	if !strings.Contains(line, "\t") {
		return nil
	}
	cells, columns := strings.Split(line, "\t"), r.zeekColumns
	// Other tables have #fields too, such as Zeek's own lists of indicators.
	isLog := slices.Contains(columns, "id.orig_h") || slices.Contains(columns, "community_id")
	if !isLog || len(columns) != len(cells) {
		columns = guessZeekColumns(cells)
	}
	if columns == nil {
		return nil
	}
	return zeekFields(columns, cells)
}

// zeekFields reads the cells of a tab-separated log, under the names of its columns.
func zeekFields(columns, cells []string) *eventFields {
	fields := new(eventFields)
	for i, cell := range cells[:min(len(cells), len(columns))] {
		if cell == "-" || cell == "(empty)" {
			continue
		}
		switch columns[i] {
		case "ts":
			fields.time = cell
		case "id.orig_h":
			fields.addresses[0] = cell
		case "id.orig_p":
			fields.ports[0] = cell
		case "id.resp_h":
			fields.addresses[1] = cell
		case "id.resp_p":
			fields.ports[1] = cell
		case "proto":
			fields.protocol = cell
		case "community_id":
			fields.communityID = cell
		}
	}
	return fields
}

// guessZeekColumns returns the columns of a line that grep or zeek-cut has separated
// from its header, or nil if it is no such line.
func guessZeekColumns(cells []string) []string {
	isAddress := func(cell string) bool { _, ok := filter.ParseAddress(cell); return ok }
	for at := 0; at+4 <= len(cells); at++ {
		if !isAddress(cells[at]) || !isNumber(cells[at+1]) || !isAddress(cells[at+2]) || !isNumber(cells[at+3]) {
			continue
		}
		columns := append(make([]string, at), "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "")
		if _, err := parseTime(cells[0]); err == nil {
			columns[0] = "ts"
		}
		if at+4 < len(cells) && (cells[at+4] == "tcp" || cells[at+4] == "udp" || cells[at+4] == "icmp") {
			columns[at+4] = "proto"
		}
		return columns
	}
	return nil
}
