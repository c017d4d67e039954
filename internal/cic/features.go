package cic

import (
	"math"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/session"
)

// A Feature is a number that describes a flow. It is always finite, and 0 where there are no samples.
type Feature struct {
	// Name is CICFlowMeter's heading.
	Name string
	Of   func(*Flow) float64
	// IsTime says that it is in microseconds.
	IsTime bool
}

// Features returns CICFlowMeter's numbers in its order, from Protocol on. Its irregular spelling is kept.
func Features() []Feature {
	return slices.Concat(
		one("Protocol", func(f *Flow) float64 { return float64(f.protocol()) }),
		times(one("Flow Duration", func(f *Flow) float64 { return float64(f.duration()) })),
		one("Total Fwd Packet", func(f *Flow) float64 { return float64(f.sent[forward].sizes.Count) }),
		one("Total Bwd packets", func(f *Flow) float64 { return float64(f.sent[backward].sizes.Count) }),
		each("Total Length of * Packet", func(_ *Flow, d *direction) float64 { return float64(d.bytes) }),
		summary("Fwd Packet Length", "Max Min Mean Std", func(f *Flow) *session.Sample { return &f.sent[forward].sizes }),
		summary("Bwd Packet Length", "Max Min Mean Std", func(f *Flow) *session.Sample { return &f.sent[backward].sizes }),
		one("Flow Bytes/s", func(f *Flow) float64 { return f.rate(f.bytes()) }),
		one("Flow Packets/s", func(f *Flow) float64 { return f.rate(f.sizes.Count) }),
		times(summary("Flow IAT", "Mean Std Max Min", func(f *Flow) *session.Sample { return &f.gaps })),
		gapFeatures(forward),
		gapFeatures(backward),
		flagsOfEach("PSH"),
		flagsOfEach("URG"),
		flagsOfEach("RST"),
		each("* Header Length", func(_ *Flow, d *direction) float64 { return float64(d.headerBytes) }),
		each("* Packets/s", func(f *Flow, d *direction) float64 { return perSecond(d.sizes.Count, max(f.duration(), 0)) }),
		summary("Packet Length", "Min Max Mean Std Variance", func(f *Flow) *session.Sample { return &f.sizes }),
		flagCounts("FIN SYN RST PSH ACK URG CWR ECE"),
		one("Down/Up Ratio", func(f *Flow) float64 { return ratio(f.sent[backward].sizes.Count, f.sent[forward].sizes.Count) }),
		one("Average Packet Size", func(f *Flow) float64 { return ratio(f.bytes(), f.sizes.Count) }),
		each("* Segment Size Avg", func(_ *Flow, d *direction) float64 { return ratio(d.bytes, d.sizes.Count) }),
		bulkFeatures(forward),
		bulkFeatures(backward),
		subflowFeatures(forward),
		subflowFeatures(backward),
		one("FWD Init Win Bytes", func(f *Flow) float64 { return float64(f.sent[forward].initialWindow) }),
		one("Bwd Init Win Bytes", func(f *Flow) float64 { return float64(f.sent[backward].initialWindow) }),
		each("* Act Data Pkts", func(_ *Flow, d *direction) float64 { return float64(d.dataPackets) }),
		each("* Seg Size Min", func(_ *Flow, d *direction) float64 { return float64(d.leastHeaderSize) }),
		times(summary("Active", "Mean Std Max Min", func(f *Flow) *session.Sample { return &f.active })),
		times(summary("Idle", "Mean Std Max Min", func(f *Flow) *session.Sample { return &f.idle })),
		one("ICMP Code", func(f *Flow) float64 { return float64(f.icmpCode) }),
		one("ICMP Type", func(f *Flow) float64 { return float64(f.icmpType) }),
		each("* TCP Retrans. Count", func(_ *Flow, d *direction) float64 { return float64(d.repeats) }),
		one("Total TCP Retrans. Count", func(f *Flow) float64 { return float64(f.sent[forward].repeats + f.sent[backward].repeats) }),
		times(one("Total Connection Flow Time", (*Flow).connectionTime)),
	)
}

func sideName(side int) string { return [...]string{forward: "Fwd", backward: "Bwd"}[side] }

func one(name string, of func(*Flow) float64) []Feature { return []Feature{{Name: name, Of: of}} }

// each returns a feature for each side, whose name takes the place of the star.
func each(pattern string, of func(*Flow, *direction) float64) (features []Feature) {
	for side := range 2 {
		name := strings.Replace(pattern, "*", sideName(side), 1)
		features = append(features, Feature{Name: name, Of: func(f *Flow) float64 { return of(f, &f.sent[side]) }})
	}
	return features
}

// times marks features as times.
func times(features []Feature) []Feature {
	for i := range features {
		features[i].IsTime = true
	}
	return features
}

// summary returns some statistics of a sample, in the order of their names.
func summary(prefix, names string, of func(*Flow) *session.Sample) (features []Feature) {
	statistics := map[string]func(*Flow) float64{
		"Min":      func(f *Flow) float64 { return of(f).Min },
		"Max":      func(f *Flow) float64 { return of(f).Max },
		"Mean":     func(f *Flow) float64 { return of(f).Mean },
		"Std":      func(f *Flow) float64 { return math.Sqrt(of(f).UnbiasedVariance()) },
		"Variance": func(f *Flow) float64 { return of(f).UnbiasedVariance() },
	}
	for name := range strings.FieldsSeq(names) {
		features = append(features, Feature{Name: prefix + " " + name, Of: statistics[name]})
	}
	return features
}

func gapFeatures(side int) []Feature {
	prefix := sideName(side) + " IAT"
	return times(slices.Concat(
		one(prefix+" Total", func(f *Flow) float64 { return float64(f.sent[side].last - f.sent[side].first) }),
		summary(prefix, "Mean Std Max Min", func(f *Flow) *session.Sample { return &f.sent[side].gaps }),
	))
}

// flagBit returns the place of a TCP flag in the header, from the lowest bit.
func flagBit(name string) int {
	return slices.Index([]string{"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"}, name)
}

func flagsOfEach(name string) []Feature {
	bit := flagBit(name)
	return each("* "+name+" Flags", func(_ *Flow, d *direction) float64 { return float64(d.flagged[bit]) })
}

func flagCounts(names string) (features []Feature) {
	for name := range strings.FieldsSeq(names) {
		bit := flagBit(name)
		features = append(features, Feature{Name: name + " Flag Count", Of: func(f *Flow) float64 {
			return float64(f.sent[forward].flagged[bit] + f.sent[backward].flagged[bit])
		}})
	}
	return features
}

func bulkFeatures(side int) []Feature {
	prefix, of := sideName(side), func(f *Flow) *bulks { return &f.sent[side].bulks }
	return slices.Concat(
		one(prefix+" Bytes/Bulk Avg", func(f *Flow) float64 { return ratio(of(f).bytes, uint64(of(f).count)) }),
		one(prefix+" Packet/Bulk Avg", func(f *Flow) float64 { return ratio(of(f).packets, of(f).count) }),
		one(prefix+" Bulk Rate Avg", func(f *Flow) float64 { return perSecond(of(f).bytes, of(f).duration) }),
	)
}

// subflowFeatures divide, as in the fork, by the number of gaps between subflows. So they are 0 if there is only one.
func subflowFeatures(side int) []Feature {
	prefix := "Subflow " + sideName(side)
	return slices.Concat(
		one(prefix+" Packets", func(f *Flow) float64 { return ratio(f.sent[side].sizes.Count, f.subflowGaps) }),
		one(prefix+" Bytes", func(f *Flow) float64 { return ratio(f.sent[side].bytes, f.subflowGaps) }),
	)
}

func (f *Flow) duration() int64 { return f.last - microseconds(f.start) }

func (f *Flow) bytes() uint64 { return f.sent[forward].bytes + f.sent[backward].bytes }

// rate is -1 for a flow that took no time, as in the fork.
func (f *Flow) rate(amount uint64) float64 {
	if f.duration() == 0 {
		return -1
	}
	return perSecond(amount, f.duration())
}

// connectionTime includes the earlier flows of a TCP connection or a UDP dialogue. Other protocols have none.
func (f *Flow) connectionTime() float64 {
	if !f.ends.IsSession() {
		return 0
	}
	return float64(f.last - f.opened)
}

func perSecond(amount uint64, duration int64) float64 {
	if amount == 0 || duration == 0 {
		return 0
	}
	return float64(amount) / (float64(duration) / second)
}

func ratio[T uint32 | uint64](amount, count T) float64 {
	if count == 0 {
		return 0
	}
	return float64(amount) / float64(count)
}
