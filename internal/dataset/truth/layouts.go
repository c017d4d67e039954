package truth

import (
	"strings"
	"time"
)

// A field is what a column of a truth file means.
type field uint8

const (
	labelField field = iota
	srcField
	dstField
	srcPortField
	dstPortField
	protocolField
	// startField and endField bound a period, which is open where one is missing.
	startField
	endField
	// timestampField, lastField and durationField are when a flow began, when it ended and how long it lasted.
	timestampField
	lastField
	durationField
	// categoryField is a kind of attack. It is the label if no column is, and is otherwise not read.
	categoryField
	// ignoredField is for columns that decide nothing, whatever they hold.
	ignoredField
	fieldCount
)

// A meaning says how a column is read.
type meaning struct {
	field field
	// unit is that of a duration, or of a time that counts since 1970. Zero means seconds.
	unit time.Duration
	// prefix is taken off a label.
	prefix string
}

// A layout gives a meaning to some headings, which are spelled as text.PlainHeading does.
type layout struct {
	// mark is a heading without which the layout does not apply. It keeps a common
	// word, such as type, from being guessed at in other files.
	mark     string
	headings map[string]meaning
	// order has the columns of files that are published without headings.
	order string
}

// layouts are searched in order. To read another data set, add an entry.
var layouts = []layout{
	{ // CIC-IDS2017 and its corrected versions, CIC-DDoS2019, and CICFlowMeter
		headings: map[string]meaning{
			"timestamp": {field: timestampField}, "flowduration": {field: durationField, unit: time.Microsecond},
			"externalip": {field: ignoredField}, "simillarhttp": {field: ignoredField},
		},
	},
	{ // UNSW-NB15's flows and ground truth
		headings: map[string]meaning{
			"dsport": {field: dstPortField}, "stime": {field: timestampField}, "dur": {field: durationField},
			"ltime": {field: lastField}, "lasttime": {field: lastField},
			"attackcat": {field: categoryField}, "attackcategory": {field: categoryField},
			"attackname": {field: ignoredField}, "attackreference": {field: ignoredField},
		},
		order: `srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service Sload Dload Spkts Dpkts
			swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit Djit Stime Ltime Sintpkt Dintpkt tcprtt synack
			ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm
			ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label`,
	},
	{ // CTU-13, from Argus
		mark:     "srcaddr",
		headings: map[string]meaning{"label": {field: labelField, prefix: "flow="}},
	},
	{ // Bot-IoT, from Argus
		mark:     "saddr",
		headings: map[string]meaning{"attack": {field: labelField}, "category": {field: categoryField}},
		order: `pkSeqID stime flgs proto saddr sport daddr dport pkts bytes state ltime seq dur mean stddev smac dmac sum min max
			soui doui sco dco spkts dpkts sbytes dbytes rate srate drate attack category subcategory`,
	},
	{ // IoT-23, and other logs of Zeek
		headings: map[string]meaning{
			"ts": {field: timestampField}, "idorigh": {field: srcField}, "idresph": {field: dstField},
			"idorigp": {field: srcPortField}, "idrespp": {field: dstPortField},
			"detailedlabel": {field: categoryField}, "detlabel": {field: categoryField},
		},
	},
	{ // ToN_IoT, from Zeek
		mark:     "ts",
		headings: map[string]meaning{"duration": {field: durationField}, "type": {field: categoryField}},
	},
	{ // the other columns of ToN_IoT's flows, which lack ts in its sample for training
		mark: "connstate",
		headings: map[string]meaning{
			"duration": {field: durationField}, "type": {field: categoryField},
			"dnsquery": {field: ignoredField}, "sslsubject": {field: ignoredField}, "sslissuer": {field: ignoredField},
			"httpuri": {field: ignoredField}, "httpreferrer": {field: ignoredField}, "httpuseragent": {field: ignoredField},
			"weirdaddl": {field: ignoredField},
		},
	},
	{ // the NetFlow sets, v1 to v3
		headings: map[string]meaning{
			"ipv4srcaddr": {field: srcField}, "ipv4dstaddr": {field: dstField},
			"l4srcport": {field: srcPortField}, "l4dstport": {field: dstPortField},
			"flowstartmilliseconds":    {field: timestampField, unit: time.Millisecond},
			"flowendmilliseconds":      {field: lastField, unit: time.Millisecond},
			"flowdurationmilliseconds": {field: durationField, unit: time.Millisecond},
		},
	},
	{ // their kinds of attack
		mark:     "l4dstport",
		headings: map[string]meaning{"attack": {field: categoryField}},
	},
	{ // capsplit's own list and rows.csv
		mark: "clientport",
		headings: map[string]meaning{
			"client": {field: srcField}, "clientport": {field: srcPortField}, "server": {field: dstField}, "serverport": {field: dstPortField},
			"first": {field: timestampField}, "last": {field: lastField},
		},
	},
}

// commonHeadings apply to every file.
var commonHeadings = [fieldCount]string{
	labelField:     "label",
	srcField:       "src srcip sourceip source srcaddr sourceaddress saddr",
	dstField:       "dst dstip destinationip destination destip dest dstaddr destinationaddress daddr",
	srcPortField:   "sport srcport sourceport",
	dstPortField:   "dport dstport destinationport destport",
	protocolField:  "proto protocol",
	startField:     "start starttime",
	endField:       "end endtime",
	timestampField: "timestamp",
}

// meaningOf returns what a plain heading means in a file for whose headings has is true.
func meaningOf(heading string, has func(string) bool) (meaning, bool) {
	for _, l := range layouts {
		if m, ok := l.headings[heading]; ok && (l.mark == "" || has(l.mark)) {
			return m, true
		}
	}
	for f, headings := range commonHeadings {
		for common := range strings.FieldsSeq(headings) {
			if common == heading {
				return meaning{field: field(f)}, true
			}
		}
	}
	return meaning{}, false
}
