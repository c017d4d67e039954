package dataset

import (
	"math"
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Truth is the content of a truth file: a table whose rows give a label to the
// sessions that fit their addresses, ports, protocol and times. It does not change
// once it is read, so it is safe for concurrent use.
type Truth struct {
	// labels has each label once. A rule refers to one by its index.
	labels []string
	rules  ruleIndex
}

// label returns the label of the first row that fits a flow, in either direction, at
// the time of its first packet. It is empty if there is no such row.
func (t *Truth) label(flow dissect.Flow, first pcapio.Time) string {
	when := nanoseconds(time.Unix(first.Seconds, int64(first.Nanos)))
	best := t.rules.firstFitting(&flow, when, noRule)
	flow.Src, flow.Dst = flow.Dst, flow.Src
	flow.SrcPort, flow.DstPort = flow.DstPort, flow.SrcPort
	best = t.rules.firstFitting(&flow, when, best)
	if best == noRule {
		return ""
	}
	return t.labels[t.rules.at(best).label]
}

// allLabels returns each label of the file once.
func (t *Truth) allLabels() []string {
	return slices.DeleteFunc(slices.Clone(t.labels), func(label string) bool { return label == "" })
}

// timeSpan returns the earliest and the latest time that the file names, if it names any.
func (t *Truth) timeSpan() (first, last time.Time, ok bool) {
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for number := range t.rules.count {
		r := t.rules.at(number)
		for _, moment := range [...]int64{r.start, r.end} {
			if moment != math.MinInt64 && moment != math.MaxInt64 {
				earliest, latest = min(earliest, moment), max(latest, moment)
			}
		}
	}
	return time.Unix(0, earliest).UTC(), time.Unix(0, latest).UTC(), earliest <= latest
}

// A network is a prefix of the addresses of a dissect.Flow. Version 0 stands for any address.
type network struct {
	address       dissect.Addr
	version, bits uint8
}

func networkOf(address *dissect.Addr, version, bits uint8) network {
	n := network{version: version, bits: bits}
	whole := copy(n.address[:], address[:bits/8])
	if bits%8 != 0 {
		n.address[whole] = address[whole] &^ (0xff >> (bits % 8))
	}
	return n
}

func (n *network) has(address *dissect.Addr, version uint8) bool {
	return n.version == 0 || *n == networkOf(address, version, n.bits)
}

type portRange struct{ low, high uint16 }

var anyPort = portRange{0, math.MaxUint16}

func (r portRange) has(port uint16) bool { return r.low <= port && port <= r.high }

// A rule is one row of a truth file.
type rule struct {
	// start and end are nanoseconds since 1970, and both count as inside.
	start, end       int64
	src, dst         network
	srcPort, dstPort portRange
	// protocol is 0 for both TCP and UDP.
	protocol uint8
	label    uint32
}

func (r *rule) fits(f *dissect.Flow) bool {
	return (r.protocol == 0 || r.protocol == f.Protocol) && r.srcPort.has(f.SrcPort) && r.dstPort.has(f.DstPort) &&
		r.src.has(&f.Src, f.Version) && r.dst.has(&f.Dst, f.Version)
}

// nanoseconds returns the nanoseconds since 1970, or the nearest value that fits.
func nanoseconds(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }
