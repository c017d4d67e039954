package truth

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A connection is a session with its true label. In ICMP it is a ping.
type connection struct {
	from, to netip.AddrPort
	protocol uint8
	start    time.Time
	duration time.Duration
	label    string
}

func (c *connection) hasPorts() bool { return c.protocol == dissect.TCP || c.protocol == dissect.UDP }

func (c *connection) flow() dissect.Flow {
	f := flowOf(c.protocol, c.from.String(), c.to.String())
	if c.protocol == dissect.ICMP {
		f.SrcPort, f.DstPort, f.Ports = 8, 0, dissect.PairedICMP
	} else if !c.hasPorts() {
		f.SrcPort, f.DstPort, f.Ports = 0, 0, dissect.NoPorts
	}
	return f
}

// An exporter has its own spellings of protocols, and of the ports of a ping and of GRE.
type exporter struct {
	protocols         map[uint8]string
	pingPorts, noPort string
}

var (
	cicFlowMeter = exporter{map[uint8]string{1: "0", 6: "6", 17: "17", 47: "0"}, "0 0", "0"}
	nProbe       = exporter{map[uint8]string{1: "1", 6: "6", 17: "17", 47: "47"}, "0 0", "0"}
	argus        = exporter{map[uint8]string{1: "icmp", 6: "tcp", 17: "rtp", 47: "gre"}, "0x0008 0x20205321", ""}
	zeek         = exporter{map[uint8]string{1: "icmp", 6: "tcp", 17: "udp", 47: "unknown_transport"}, "8 0", "0"}
)

// A publishedLayout writes rows as a public data set has them.
type publishedLayout struct {
	name string
	exporter
	heading, row string
	options      Options
	isUntimed    bool
}

var publishedLayouts = []publishedLayout{
	{
		name: "CIC-IDS2017", exporter: cicFlowMeter, options: Options{Zone: halifax, Dates: DayFirst, PMBefore: 8},
		heading: "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration, Label\n",
		row:     "{src}-{dst}-{sport}-{dport}-{proto},{src},{sport},{dst},{dport},{proto},{minute},{µs},{label}",
	},
	{
		name: "corrected CIC-IDS2017", exporter: nProbe, options: Options{Zone: halifax},
		heading: "id,Flow ID,Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Label,Attempted Category\n",
		row:     "1,x,{src},{sport},{dst},{dport},{proto},{date},{µs},{label},-1",
	},
	{
		name: "UNSW-NB15's flows", exporter: argus, options: Options{Columns: labelledBy("attack_cat")},
		row: "{src},{sport},{dst},{dport},{proto},CON,{s}" + strings.Repeat(",0", 21) + ",{start},{end}" + strings.Repeat(",0", 17) + ", {label} ,1",
	},
	{
		name: "UNSW-NB15's ground truth", exporter: argus,
		heading: "Start time,Last time,Attack category,Attack subcategory,Protocol,Source IP,Source Port,Destination IP,Destination Port,Attack Name,Attack Reference,.\n",
		row:     "{start},{end},{label},HTTP,{proto},{src},{sport},{dst},{dport},A name,-,.",
	},
	{
		name: "CTU-13", exporter: argus, options: Options{Zone: halifax},
		heading: "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,Label\n",
		row:     "{date},{s},{proto},{src},{sport},   ->,{dst},{dport},CON,0,0,1,60,60,flow={label}",
	},
	{
		name: "IoT-23", exporter: zeek, options: Options{Columns: labelledBy("detailed-label")},
		heading: "#separator \\x09\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tduration\ttunnel_parents   label   detailed-label\n#types\ttime\n",
		row:     "{start}.{fraction}\tC1\t{src}\t{sport}\t{dst}\t{dport}\t{proto}\t{s}\t(empty)   Malicious   {label}",
	},
	{
		name: "ToN_IoT's ground truth", exporter: zeek,
		heading: "ts,src_ip,src_port,dst_ip,dst_port,proto,type\n", row: "{start},{src},{sport},{dst},{dport},{proto},{label}",
	},
	{
		name: "ToN_IoT's flows", exporter: zeek, options: Options{Columns: labelledBy("type")},
		heading: "ts,src_ip,src_port,dst_ip,dst_port,proto,duration,conn_state,dns_query,label,type\n",
		row:     "{start},{src},{sport},{dst},{dport},{proto},{s},SF,10.0.0.1,1,{label}",
	},
	{
		name: "Bot-IoT", exporter: argus, options: Options{Columns: labelledBy("category")},
		row: "1,{start}.{fraction},e,{proto},{src},{sport},{dst},{dport},1,60,CON,{end},9,{s}" + strings.Repeat(",", 18) + ",1,{label},TCP",
	},
	{
		name: "NetFlow v1 and v2", exporter: nProbe, options: Options{Columns: labelledBy("Attack")}, isUntimed: true,
		heading: "IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,L7_PROTO,FLOW_DURATION_MILLISECONDS,Label,Attack\n",
		row:     "{src},{sport},{dst},{dport},{proto},7.126,4294811,1,{label}",
	},
	{
		name: "NetFlow v3", exporter: nProbe, options: Options{Columns: labelledBy("Attack")},
		heading: "FLOW_START_MILLISECONDS,FLOW_END_MILLISECONDS,IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,Label,Attack\n",
		row:     "{start ms},{end ms},{src},{sport},{dst},{dport},{proto},1,{label}",
	},
	{
		name: "list", exporter: zeek, options: Options{Zone: halifax},
		heading: "proto,client,client_port,server,server_port,first,last,label\n", row: "{proto},{src},{sport},{dst},{dport},{date},{end},{label}",
	},
}

func (l *publishedLayout) write(c *connection) string {
	sport, dport := l.noPort, l.noPort
	if c.hasPorts() {
		sport, dport = fmt.Sprint(c.from.Port()), fmt.Sprint(c.to.Port())
	} else if c.protocol == dissect.ICMP {
		sport, dport, _ = strings.Cut(l.pingPorts, " ")
	}
	start, end := c.start.In(halifax), c.start.Add(c.duration)
	return strings.NewReplacer(
		"{src}", c.from.Addr().String(), "{dst}", c.to.Addr().String(), "{sport}", sport, "{dport}", dport, "{proto}", l.protocols[c.protocol],
		"{minute}", start.Format("2/1/2006 3:04"), "{date}", start.Format("2006/01/02 15:04:05.000000"),
		"{start}", fmt.Sprint(start.Unix()), "{fraction}", fmt.Sprintf("%06d", start.Nanosecond()/1000), "{end}", fmt.Sprint(end.Unix()),
		"{start ms}", fmt.Sprint(start.UnixMilli()), "{end ms}", fmt.Sprint(end.UnixMilli()),
		"{s}", fmt.Sprintf("%.6f", c.duration.Seconds()), "{µs}", fmt.Sprint(c.duration.Microseconds()), "{label}", c.label,
	).Replace(l.row) + "\n"
}

// drawConnections draws from few hosts and ports, so that most are used again and in both directions.
// Those between the same ends are some minutes apart, since that is all that CIC-IDS2017 can tell.
func drawConnections(t *rapid.T, mayRepeat bool) (connections []*connection) {
	end := rapid.Custom(func(t *rapid.T) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, rapid.ByteRange(1, 3).Draw(t, "host")}), rapid.Uint16Range(79, 80).Draw(t, "port"))
	})
	uses := map[dissect.Flow]int{}
	for number := range rapid.IntRange(1, 80).Draw(t, "count") {
		c := &connection{from: end.Draw(t, "from"), to: end.Draw(t, "to"), label: strconv.Itoa(number), protocol: rapid.SampledFrom([]uint8{1, 6, 17, 47}).Draw(t, "protocol")}
		key := c.flow()
		if !c.hasPorts() { // CICFlowMeter does not tell these apart
			key = dissect.Flow{Src: key.Src, Dst: key.Dst}
		}
		if uses[key] > 0 && !mayRepeat {
			continue
		}
		offset := time.Duration(uses[key])*5*time.Minute + time.Duration(rapid.Int64Range(0, 60e9).Draw(t, "offset"))
		c.start = time.Date(2017, 7, 6, 12, 55, 0, 0, halifax).Add(offset)
		c.duration = time.Duration(rapid.Int64Range(0, 120e9).Draw(t, "duration"))
		uses[key]++
		connections = append(connections, c)
	}
	return connections
}

func TestEverySessionGetsItsOwnLabelInEveryLayout(t *testing.T) {
	when := func(t time.Time) pcapio.Time { return pcapio.Time{Seconds: t.Unix(), Nanos: int32(t.Nanosecond())} }
	for _, l := range publishedLayouts {
		t.Run(l.name, func(t *testing.T) {
			testcap.CheckProperty(t, func(outer *rapid.T) {
				connections := drawConnections(outer, !l.isUntimed)
				text := l.heading
				for _, c := range rapid.Permutation(connections).Draw(outer, "order") {
					text += l.write(c)
				}
				table, _, err := read(t, text, l.options)
				if err != nil {
					outer.Fatal(err)
				}
				for _, c := range connections {
					if got := table.labelOf(Session{Flow: c.flow(), First: when(c.start), Last: when(c.start.Add(c.duration)), HasSYN: true}); got != c.label {
						outer.Fatalf("%+v has the label %q, of\n%s", c, got, text)
					}
				}
				if unmet := table.Tally().Unmet(); unmet > 0 {
					outer.Fatalf("%d rows are unmet, of\n%s", unmet, text)
				}
			})
		})
	}
}
