package match

import "strings"

// A field is something that a log may say of an event.
type field uint8

// Each field of the destination follows that of the source.
const (
	sourceAddress field = iota
	destinationAddress
	sourcePort
	destinationPort
	protocolName
	protocolNumber
	icmpType
	icmpCode
	communityID
	ownTime
	flowStart
	flowEnd
	flowDuration
	eventType
	packetSource
	fieldCount
)

// fieldNames has what Suricata, Zeek, Elastic's ECS and capsplit's own list call each
// field, in the form that fieldKey gives. If an event has several, the first counts.
var fieldNames = [fieldCount][]string{
	sourceAddress:      {"id.orig.h", "src.ip", "source.ip", "src.addr", "src", "tx.hosts", "client.ip", "client"},
	destinationAddress: {"id.resp.h", "dest.ip", "dst.ip", "destination.ip", "dst.addr", "dst", "rx.hosts", "server.ip", "server"},
	sourcePort:         {"id.orig.p", "src.port", "source.port", "client.port"},
	destinationPort:    {"id.resp.p", "dest.port", "dst.port", "destination.port", "p", "server.port"},
	protocolName:       {"proto", "network.transport", "protocol"},
	protocolNumber:     {"ip.proto", "network.iana.number"},
	icmpType:           {"icmp.type", "suricata.eve.icmp.type", "zeek.connection.icmp.type"},
	icmpCode:           {"icmp.code", "suricata.eve.icmp.code", "zeek.connection.icmp.code"},
	communityID:        {"community.id", "network.community.id"},
	ownTime:            {"ts", "timestamp", "@timestamp"},
	flowStart:          {"flow.start", "netflow.start", "suricata.eve.flow.start", "event.start", "first"},
	flowEnd:            {"flow.end", "netflow.end", "event.end", "last"},
	flowDuration:       {"duration"},
	eventType:          {"event.type", "suricata.eve.event.type"},
	packetSource:       {"pkt.src", "suricata.eve.pkt.src"},
}

// A fieldName is one of fieldNames. A lower rank is a better name, and rank 0 is none.
type fieldName struct {
	field field
	rank  int
}

// fieldsByKey inverts fieldNames, and fieldParents has the objects that may hold a field in JSON.
var fieldsByKey, fieldParents = indexFieldNames()

func indexFieldNames() (byKey map[string]fieldName, parents map[string]bool) {
	byKey, parents = map[string]fieldName{}, map[string]bool{}
	for f, keys := range fieldNames {
		for i, key := range keys {
			byKey[key] = fieldName{field(f), i + 1}
			for at := range key {
				if key[at] == '.' {
					parents[key[:at]] = true
				}
			}
		}
	}
	return byKey, parents
}

// fieldKey undoes the ways in which log shippers and spreadsheets respell a name such as id.orig_h.
func fieldKey(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == ' ' || r == '-' {
			return '.'
		}
		return r
	}, strings.ToLower(name))
}

// eventFields are the fields of one event, as text.
type eventFields struct {
	text  [fieldCount]string
	ranks [fieldCount]int
}

// set takes a value unless it is unset, or the field has one under a better name.
func (f *eventFields) set(name fieldName, value string) {
	isBetter := name.rank > 0 && (f.ranks[name.field] == 0 || name.rank < f.ranks[name.field])
	if !isBetter || isUnset(value) {
		return
	}
	switch name.field {
	case sourcePort, destinationPort, protocolNumber, icmpType, icmpCode:
		value = strings.TrimSuffix(value, ".0") // pandas writes a column with gaps as floats
	case sourceAddress, destinationAddress:
		value, _, _ = strings.Cut(value, ",") // Zeek's tx_hosts is a set
	}
	f.text[name.field], f.ranks[name.field] = value, name.rank
}

// isUnset recognises what logs and tables write in place of a value.
func isUnset(value string) bool {
	return value == "" || value == "-" || value == "(empty)" || strings.EqualFold(value, "n/a")
}
