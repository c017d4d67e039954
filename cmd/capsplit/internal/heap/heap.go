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

// Tend adjusts the collector at the start and after each collection.
// GOGC, GOMEMLIMIT and GOTRACEBACK, if set, have the last word.
// The note is for a user whose run may outgrow a limit on its address space.
func Tend(note func(string)) {
	t := &tender{percent: 100, maxPercent: 100, pacing: os.Getenv("GOGC") == ""}
	left, limited := addressesLeft()
	if t.pacing && !limited { // the first collections would take a tenth of a short run
		t.percent, t.maxPercent = growthPercent(0, 0), math.MaxInt
		debug.SetGCPercent(t.percent)
	}
	if limited {
		t.note = note
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(int64(min(left, math.MaxInt64/2)+block) / 8 * 7)
		}
		if os.Getenv("GOTRACEBACK") == "" {
			abortOnCrash()
		}
	}
	t.awaitCollection()
}

// ExpectGrowth makes fresh memory cheaper for a run that will use some MiB of it.
// It is called after Tend, and not for a query of one file, which it would only slow.
func ExpectGrowth() {
	if _, limited := addressesLeft(); !limited && os.Getenv("GOGC") == "" {
		preferHugePages()
	}
}

// Cramped reports whether there are too few addresses to spend any on mapping inputs.
func Cramped() bool {
	left, limited := addressesLeft()
	return limited && left < 4<<30
}

type tender struct {
	percent, maxPercent int
	pacing              bool
	// note is nil if there is no limit, or the user has been told.
	note func(string)
}

// awaitCollection drops an object for the next collection to find. It has a
// pointer, since the smallest objects without one are freed only in groups.
func (t *tender) awaitCollection() { runtime.AddCleanup(new(*byte), (*tender).adjust, t) }

func (t *tender) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if percent := min(growthPercent(live, scanned), t.maxPercent); t.pacing && percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
	if t.note != nil {
		if left, _ := addressesLeft(); left < block {
			t.note("ulimit -v leaves little memory; if the run aborts, raise the limit or divide the work with --shard")
			t.note = nil
		}
	}
	t.awaitCollection()
}

// growthPercent returns the value of GOGC for a heap. It also scales firstGoal,
// which is the least goal of any collection.
func growthPercent(live, scanned uint64) int {
	return int(1 + 100*max(minHeadroom, scanned)/max(live, firstGoal))
}
