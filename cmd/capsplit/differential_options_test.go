package main_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// An option is one line of the draw. In its text, {a|b} stands for one of the
// choices, and $name for that column of a random row of `capsplit list`, or for
// $frame, a frame number. Each word that begins with a dash and a letter starts a
// flag, and the rest is its value. A command line that the program refuses is
// drawn again, so a line need not say which others it goes with.
type option struct {
	commands command
	// One in this many command lines has the option.
	oneIn int
	text  string
}

type command int

const (
	split command = 1 << iota
	list
	both = split | list
)

var options = []option{
	{split, 2, "-s {session|flow|host|hostpair|mac|vlan|interface|client|server|service|nosplit|seconds=2|packets=70|bytes=50k|shards=3|name|app|channel}"},
	{list, 5, "-s {flow|host|hostpair|service|channel|app}"},
	{split, 3, "--all"},
	{split, 2, "-y {pcap|pcapng|pcapng|pcapng|L7|stream|conversation}"},
	{split, 12, "-y npy --first-bytes {64|784} --layer {frame|ip|transport|payload}"},
	{split, 30, "-y npy --first-packets 3 --snaplen 60"},
	{split, 15, "--compress {gzip|zstd}"},
	{split, 25, "--compat"},
	{split, 25, "--subdirs"},
	{split, 25, "--shard {0|1|2}/3"},
	{split, 30, "-z"},
	{split, 4, "--manifest manifest.{csv|json}"},
	{both, 5, "--idle {20ms|1s|1m}"},
	{both, 8, "--active {20ms|1s|1m}"},
	{both, 5, "--reuse"},
	{split, 8, "--key {vlan|vni|interface|vlan,vni,interface}"},
	{both, 10, "--min-packets {2|10}"},
	{both, 15, "--min-bytes {200|5k}"},
	{split, 10, "--first-packets {1|5}"},
	{split, 15, "--first-bytes {100|3k}"},
	{split, 12, "--snaplen {40|96}"},
	{split, 8, "--mask {mac|ip|port|mac,ip,port}"},
	{split, 20, "--mask {shortcuts|ttl,ipid,seq|name|mac,checksum}"},
	{split, 15, "--headers-only"},
	{split, 15, "--pseudonymize ../key"},
	{split, 15, "--pseudonymize ../key --keep-payloads"},
	{split, 4, "--secrets {needed|all|none}"},
	{both, 3, "--tunnel {inner|inner|outer}"},
	{both, 15, "--tunnel inner --tunnel-port vxlan={4800|443}"},
	{both, 6, "--strict"},
	{both, 7, "-ip {$client|$server|$client,192.0.2.10|10.0.1.0/29|192.0.2.11|2001:db8::/32}"},
	{both, 7, "-port {$client_port|$client_port|$server_port|7000-7100|4789|53,443}"},
	{both, 12, "--proto {tcp|udp|icmp|47|udp,sctp}"},
	{both, 10, "--since $first"},
	{both, 10, "--until $last"},
	{both, 15, "--community-id $community_id"},
	{both, 12, "--id {$id|$id,0|$id,1,2}"},
	{both, 12, "--packet {$frame|1-$frame|$frame-}"},
	{both, 10, "-f {host $client|port $client_port|tcp and dst port $server_port|not host $server|udp or arp|vlan and host $server|ip6|greater 500}"},
	{both, 12, "--whole-sessions -f {greater 500|udp}"},
	{both, 7, "--name {example.com|host1.example.org,host2.example.com|*.example|host3.*}"},
	{both, 10, "--match ../{names|indicators}"},
	{both, 15, "--match ../{names|indicators} --hits hits.csv"},
	{both, 10, "--exclude ../{names|indicators|tunnels}"},
	{both, 20, "--match ../tunnels --hits hits.csv"},
	{both, 12, "--match ../events"},
	{both, 20, "--match ../events --hits hits.csv"},
	{both, 25, "--exclude ../events"},
	{both, 10, "--app {ssh|tls,smtp|dns|http2|rtp,ntp|http|ftp-data|ftp,sip}"},
	{both, 8, "--where {packets>3|duration<50ms|app!=tls|name==*.example.com|syn_packets>0|id>5|client_bytes>server_bytes|part>1|app==ftp-data}"},
	{both, 25, "--where {sessions>1|interval_std<1s}"},
	{both, 4, "--related"},
	{both, 20, "--related -port {2121|5060|5000-6000|33333}"},
	{split, 8, "--decap"},
	{both, 20, "--contains {GET|a|packed-word}"},
	{both, 30, "--regex [0-9][0-9]x"},
	{both, 25, "--dedup"},
	{both, 25, "--shift=-2.5s"},
	{list, 2, "--columns {+stats|+cic|+name,names,app,ja4|id,part,packets|+parent,app|+sessions,interval_mean,interval_std,app,name}"},
	{list, 1, "--format {csv|json|table}"},
	{list, 3, "--sort {bytes|packets|duration|first:desc|client}"},
	{list, 4, "--limit {1|10}"},
}

// optionFiles has the files that an option may name, as ../NAME.
var optionFiles = map[string]string{
	"key":        strings.Repeat("0123456789abcdef", 4),
	"names":      "example.org\nhost1.example.com\n",
	"indicators": "10.0.1.0/30\n2001:db8::5\nhost4.example.com\n",
	"tunnels":    "192.0.2.11\n10.0.0.3\n",
}

// eventsOf returns a sensor's log that names a few of a capture's packets. It is the file ../events.
func eventsOf(packets []testcap.Packet) (log []byte) {
	for i := 0; i < len(packets); i += 53 {
		var l dissect.Layers
		dissect.Dissect(packets[i].LinkType, packets[i].Frame, []dissect.Tunnel{dissect.TunnelInner, dissect.TunnelOuter}[i%2], &l)
		if f := &l.Flow; f.IsSession() {
			log = fmt.Appendf(log, `{"timestamp":%q,"src_ip":%q,"src_port":%d,"dest_ip":%q,"dest_port":%d,"proto":"%d"}`+"\n",
				packets[i].Time.UTC().Format(time.RFC3339Nano), f.SrcAddr(), f.SrcPort, f.DstAddr(), f.DstPort, f.Protocol)
		}
	}
	return append(log, "192.0.2.99\n"...) // an empty list would give a warning
}

// destinations has the ways to end a split's command line. File names begin with
// the input's name unless there is a prefix.
var destinations = []string{
	"-o out --prefix p", "-o out --prefix p", "-o out --prefix p", "-o out --prefix p",
	"-w one", "-w -", "--pipe", "--bundle - --prefix p", "--archive out.capz --verify={true|false}",
}

// A query is a command line without its input.
type query struct {
	command command
	// fixed is never dropped when a failing query is cut down.
	fixed   []string
	options [][]string
}

func (q query) args() []string { return slices.Concat(q.fixed, slices.Concat(q.options...)) }

func drawQuery(random *rand.Rand, facts map[string]string) query {
	q := query{command: list}
	if random.IntN(5) > 0 {
		q = query{command: split, fixed: expand(random, destinations[random.IntN(len(destinations))], facts)}
	}
	for _, o := range options {
		if o.commands&q.command != 0 && random.IntN(o.oneIn) == 0 {
			q.options = append(q.options, expand(random, o.text, facts))
		}
	}
	return q
}

var (
	choicePattern = regexp.MustCompile(`\{[^{}]*\}`)
	flagPattern   = regexp.MustCompile(`^--?[a-z]`)
)

func expand(random *rand.Rand, text string, facts map[string]string) (args []string) {
	text = choicePattern.ReplaceAllStringFunc(text, func(braces string) string {
		choices := strings.Split(braces[1:len(braces)-1], "|")
		return choices[random.IntN(len(choices))]
	})
	inValue := false
	for word := range strings.FieldsSeq(os.Expand(text, func(name string) string { return facts[name] })) {
		isFlag := flagPattern.MatchString(word)
		if inValue && !isFlag {
			args[len(args)-1] += " " + word
		} else {
			args = append(args, word)
		}
		inValue = !isFlag
	}
	return args
}

// Without this, a misspelt line would be refused in every draw, and test nothing.
func TestEveryDrawnOptionIsAccepted(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	inputs := newInputs(t, testcap.VariedOf(testcap.Ethernet, testcap.Random(1, 10, 2)), 1)
	for _, o := range options {
		var got outcome
		for attempt := 0; attempt == 0 || got.status == statusUsage && attempt < 200; attempt++ {
			facts := inputs.facts(random)
			q := drawQuery(random, facts)
			if attempt == 0 {
				q.options = nil
			}
			got.status = statusUsage
			if q.command&o.commands != 0 {
				q.options = append(q.options, expand(random, o.text, facts))
				got = inputs.run(q, fromFile, 1)
			}
		}
		if got.status == statusUsage {
			t.Errorf("%q is always refused: %s", o.text, got.messages)
		}
	}
}
