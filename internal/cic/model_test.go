package cic_test

import (
	"math"
	"slices"
	"strings"
)

// This file computes flows and features a second time, from whole lists of packets.

const second = 1e6

// A sent is a packet of one conversation. Its time is in microseconds.
type sent struct {
	time                 float64
	end                  int // 0 or 1
	flags                string
	seq, ack             uint32
	size, header, window int
	isRepeat             bool
}

func (p sent) has(flag string) bool { return strings.Contains(p.flags, flag) }

type modelFlow struct {
	packets []sent
	source  int
	opened  float64
}

// isClosed reports whether the flow has had a reset, or an acknowledgement after a FIN from each end.
func (f *modelFlow) isClosed() bool {
	var finFrom [2]bool
	laterFINs, hadBoth := 0, false
	for i, p := range f.packets {
		switch {
		case p.has("F"):
			finFrom[p.end] = true
			laterFINs += min(i, 1)
			hadBoth = hadBoth || laterFINs >= 2 && finFrom[0] && finFrom[1]
		case i > 0 && (p.has("R") || p.has("A") && hadBoth):
			return true
		}
	}
	return false
}

func modelFlows(packets []sent, isTCP bool, timeout float64) (flows []*modelFlow) {
	var seen []sent
	for _, p := range packets {
		next := &modelFlow{source: p.end, opened: p.time}
		if p.has("S") && p.has("A") {
			next.source = 1 - p.end
		}
		isNewConnection := true
		if len(flows) > 0 {
			f := flows[len(flows)-1]
			switch silence := p.time - f.packets[len(f.packets)-1].time; {
			case f.isClosed() && p.has("S"):
			case p.time-f.packets[0].time <= timeout:
				next, isNewConnection = nil, false
			case isTCP || silence <= timeout:
				next.source, next.opened, isNewConnection = f.source, f.opened, false
			}
		}
		if next != nil {
			flows = append(flows, next)
		}
		if isNewConnection {
			seen = nil
		}
		compared := sent{end: p.end, seq: p.seq, ack: p.ack, size: p.size, window: p.window}
		p.isRepeat = isTCP && slices.Contains(seen, compared)
		seen = append(seen, compared)
		f := flows[len(flows)-1]
		f.packets = append(f.packets, p)
	}
	return flows
}

type features map[string]float64

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func divide(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func (m features) describe(prefix string, values []float64) {
	count := float64(len(values))
	mean, squares := divide(sum(values), count), 0.0
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	variance := divide(squares, max(count-1, 0))
	if count == 0 {
		values = []float64{0}
	}
	m[prefix+" Total"], m[prefix+" Min"], m[prefix+" Max"] = sum(values), slices.Min(values), slices.Max(values)
	m[prefix+" Mean"], m[prefix+" Variance"], m[prefix+" Std"] = mean, variance, math.Sqrt(variance)
}

func sizesAndGaps(packets []sent) (sizes, gaps []float64) {
	for i, p := range packets {
		sizes = append(sizes, float64(p.size))
		if i > 0 {
			gaps = append(gaps, p.time-packets[i-1].time)
		}
	}
	return sizes, gaps
}

func where(packets []sent, keep func(sent) bool) []sent {
	return slices.DeleteFunc(slices.Clone(packets), func(p sent) bool { return !keep(p) })
}

func count(packets []sent, keep func(sent) bool) float64 { return float64(len(where(packets, keep))) }

// divided cuts packets wherever two neighbours are apart.
func divided(packets []sent, apart func(a, b sent) bool) (pieces [][]sent) {
	for i, p := range packets {
		if i == 0 || apart(packets[i-1], p) {
			pieces = append(pieces, nil)
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], p)
	}
	return pieces
}

func span(packets []sent) float64 { return packets[len(packets)-1].time - packets[0].time }

func (f *modelFlow) features() features {
	all, m := f.packets, features{"ICMP Code": -1, "ICMP Type": -1, "Flow Bytes/s": -1, "Flow Packets/s": -1}
	sizes, gaps := sizesAndGaps(all)
	m.describe("Packet Length", sizes)
	m.describe("Flow IAT", gaps)
	m["Flow Duration"], m["Total Connection Flow Time"] = span(all), all[len(all)-1].time-f.opened
	if span(all) > 0 {
		m["Flow Bytes/s"], m["Flow Packets/s"] = sum(sizes)/span(all)*second, float64(len(all))/span(all)*second
	}
	for _, name := range strings.Fields("FIN SYN RST PSH ACK URG CWR ECE") {
		m[name+" Flag Count"] = count(all, func(p sent) bool { return p.has(name[:1]) })
	}
	var active, idle []float64
	periods := divided(all, func(a, b sent) bool { return b.time-a.time > 5*second })
	for i, period := range periods[:len(periods)-1] {
		idle = append(idle, periods[i+1][0].time-period[len(period)-1].time)
		if span(period) > 0 {
			active = append(active, span(period))
		}
	}
	m.describe("Active", active)
	m.describe("Idle", idle)
	f.describeSide(m, "Fwd", f.source)
	f.describeSide(m, "Bwd", 1-f.source)
	m["Total Bwd packets"], m["FWD Init Win Bytes"] = m["Total Bwd Packet"], m["Fwd Init Win Bytes"]
	m["Down/Up Ratio"], m["Average Packet Size"] = divide(m["Total Bwd Packet"], m["Total Fwd Packet"]), m["Packet Length Mean"]
	m["Total TCP Retrans. Count"] = count(all, func(p sent) bool { return p.isRepeat })
	return m
}

func (f *modelFlow) describeSide(m features, side string, end int) {
	own := where(f.packets, func(p sent) bool { return p.end == end })
	sizes, gaps := sizesAndGaps(own)
	packets := float64(len(own))
	m.describe(side+" Packet Length", sizes)
	m.describe(side+" IAT", gaps)
	m["Total "+side+" Packet"], m["Total Length of "+side+" Packet"] = packets, sum(sizes)
	m[side+" Packets/s"], m[side+" Segment Size Avg"] = divide(packets, span(f.packets)/second), divide(sum(sizes), packets)
	for _, name := range []string{"PSH", "URG", "RST"} {
		m[side+" "+name+" Flags"] = count(own, func(p sent) bool { return p.has(name[:1]) })
	}
	m[side+" Act Data Pkts"] = count(own, func(p sent) bool { return p.size > 0 })
	m[side+" TCP Retrans. Count"] = count(own, func(p sent) bool { return p.isRepeat })
	subflowGaps := float64(len(divided(f.packets, func(a, b sent) bool { return b.time-a.time > second })) - 1)
	m["Subflow "+side+" Packets"], m["Subflow "+side+" Bytes"] = divide(packets, subflowGaps), divide(sum(sizes), subflowGaps)

	var headers []float64
	for _, p := range own {
		headers = append(headers, float64(p.header))
	}
	m[side+" Header Length"], m[side+" Seg Size Min"], m[side+" Init Win Bytes"] = sum(headers), 0, 0
	if f.packets[0].end == end {
		m[side+" Seg Size Min"], m[side+" Init Win Bytes"] = slices.Min(headers), float64(own[0].window)
	}
	if open := where(own, func(p sent) bool { return p.window > 0 }); side == "Bwd" && len(open) > 0 {
		m[side+" Init Win Bytes"] = float64(open[0].window)
	}

	var bulks, bulkPackets, bulkBytes, bulkTime float64
	withData := where(f.packets, func(p sent) bool { return p.size > 0 })
	for _, bulk := range divided(withData, func(a, b sent) bool { return a.end != b.end || b.time-a.time > second }) {
		if sizes, _ := sizesAndGaps(bulk); bulk[0].end == end && len(bulk) >= 4 {
			bulks, bulkPackets, bulkBytes, bulkTime = bulks+1, bulkPackets+float64(len(bulk)), bulkBytes+sum(sizes), bulkTime+span(bulk)
		}
	}
	m[side+" Bytes/Bulk Avg"], m[side+" Packet/Bulk Avg"] = divide(bulkBytes, bulks), divide(bulkPackets, bulks)
	m[side+" Bulk Rate Avg"] = divide(bulkBytes, bulkTime/second)
}
