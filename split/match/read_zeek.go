package match

import (
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/filter"
)

// takeZeekHeader begins a table if a line names the columns of a Zeek log or intelligence file.
func (r *listReader) takeZeekHeader(line string) bool {
	const mark = "#fields\t"
	if len(line) < len(mark) || !strings.EqualFold(line[:len(mark)], mark) {
		return false
	}
	headings := strings.Split(line[len(mark):], "\t")
	t := newTable(headings, '\t')
	// A log is one of events even if it names no session, as x509.log does not.
	if t.hasField(ownTime) && !t.isGeneral {
		t.isLog = true
	}
	t.isUnquoted = true
	r.table, r.titles = t, nil
	return true
}

// guessZeekEvent returns the fields of a line of a log that grep or zeek-cut has
// separated from its header, or nil if it is no such line.
func guessZeekEvent(line string) *eventFields {
	if !strings.Contains(line, "\t") {
		return nil
	}
	cells := strings.Split(line, "\t")
	isAddress := func(cell string) bool { _, ok := filter.ParseAddress(cell); return ok }
	for at := 0; at+4 <= len(cells); at++ {
		if !isAddress(cells[at]) || !isNumber(cells[at+1]) || !isAddress(cells[at+2]) || !isNumber(cells[at+3]) {
			continue
		}
		f := new(eventFields)
		f.text[sourceAddress], f.text[sourcePort] = cells[at], cells[at+1]
		f.text[destinationAddress], f.text[destinationPort] = cells[at+2], cells[at+3]
		if _, err := parseTime(cells[0]); err == nil {
			f.text[ownTime] = cells[0]
		}
		guessConnColumns(f, cells[at+4:])
		return f
	}
	return nil
}

// guessConnColumns takes the cells that follow the ends. Many logs have the protocol
// next, and only conn.log has so many others, among them the duration and ip_proto.
func guessConnColumns(f *eventFields, cells []string) {
	const durationAt, stateAt, ipProtoAt = 2, 5, 15
	if len(cells) == 0 {
		return
	}
	switch strings.ToLower(cells[0]) {
	case "tcp", "udp", "icmp", "unknown_transport":
		f.text[protocolName] = cells[0]
	default:
		return
	}
	states := strings.Fields("S0 S1 SF REJ S2 S3 RSTO RSTR RSTOS0 RSTRH SH SHR OTH")
	if len(cells) > stateAt && slices.Contains(states, cells[stateAt]) {
		f.text[flowDuration] = cells[durationAt]
		if len(cells) > ipProtoAt {
			f.text[protocolNumber] = cells[ipProtoAt]
		}
	}
}
