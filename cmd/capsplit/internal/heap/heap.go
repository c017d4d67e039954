// Package heap keeps the program's resident size close to what it uses.
//
// By default Go lets the heap double between collections. Most of a large heap
// here is tables without pointers, which cost a collection next to nothing, so
// the room to grow is set by what a collection has to scan.
//
// These settings are the process's, which is why the program makes them and the
// library does not.
package heap

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// minHeadroom is how much garbage may always gather between two collections.
	minHeadroom = 24 << 20
	// firstGoal is the size at which Go first collects, if GOGC is 100.
	firstGoal = 4 << 20
	// block is how many addresses the runtime reserves at a time. It starts with one.
	block = 64 << 20
)

// Tune adjusts the collector at the start and after each collection.
// GOGC, GOMEMLIMIT and GOTRACEBACK, if set, take precedence.
// The note is for a user whose run may outgrow a limit on its address space.
func Tune(note func(string)) {
	p := &pacer{percent: 100, maxPercent: 100, pacing: os.Getenv("GOGC") == ""}
	left, limited := addressesLeft()
	if p.pacing && !limited { // the first collections would take a tenth of a short run
		p.percent, p.maxPercent = growthPercent(0, 0), math.MaxInt
		debug.SetGCPercent(p.percent)
	}
	if limited {
		p.note = note
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(int64(min(left, math.MaxInt64/2)+block) / 8 * 7)
		}
		if os.Getenv("GOTRACEBACK") == "" {
			abortOnCrash()
		}
	}
	p.awaitCollection()
}

// IsAddressSpaceTight reports whether ulimit -v leaves too little room to map inputs.
func IsAddressSpaceTight() bool {
	left, limited := addressesLeft()
	return limited && left < 4<<30
}

// A pacer sets how far the heap may grow before the next collection.
type pacer struct {
	percent, maxPercent int
	pacing              bool
	// note is nil if there is no limit, or the user has been told.
	note func(string)
}

// awaitCollection drops an object for the next collection to find. It has a
// pointer, since the smallest objects without one are freed only in groups.
func (p *pacer) awaitCollection() { runtime.AddCleanup(new(*byte), (*pacer).adjust, p) }

func (p *pacer) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if percent := min(growthPercent(live, scanned), p.maxPercent); p.pacing && percent != p.percent {
		p.percent = percent
		debug.SetGCPercent(percent)
	}
	if p.note != nil {
		if left, _ := addressesLeft(); left < block {
			p.note("ulimit -v leaves little memory; if the run aborts, raise the limit or divide the work with --shard")
			p.note = nil
		}
	}
	p.awaitCollection()
}

// growthPercent returns the value of GOGC for a heap. It also scales firstGoal,
// which is the least goal of any collection.
func growthPercent(live, scanned uint64) int {
	return int(1 + 100*max(minHeadroom, scanned)/max(live, firstGoal))
}
