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
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom is how much garbage may always gather between two collections.
const minHeadroom = 24 << 20

// Tend adjusts the collector after each collection, so a run too short to have
// one pays nothing. GOGC and GOMEMLIMIT, if set, have the last word. The note
// is for a user whose run is about to outgrow a limit on its address space.
func Tend(note func(string)) {
	t := &tender{percent: 100, pacing: os.Getenv("GOGC") == "", note: note, room: heedAddressLimit()}
	t.awaitCollection()
}

type tender struct {
	percent int
	pacing  bool
	// room is how large the heap can get, or 0 if there is no limit.
	room uint64
	note func(string)
}

// awaitCollection drops an object for the next collection to find. It has a
// pointer, since the smallest objects without one are freed only in groups.
func (t *tender) awaitCollection() { runtime.AddCleanup(new(*byte), (*tender).adjust, t) }

func (t *tender) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if percent := growthPercent(live, scanned); t.pacing && percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
	if t.room > 0 && live > t.room/4*3 {
		t.room = 0
		t.note("memory is running out under ulimit -v; if the run aborts, raise the limit or divide the work with --shard")
	}
	t.awaitCollection()
}

// growthPercent returns the value of GOGC for a heap.
func growthPercent(live, scanned uint64) int {
	return int(min(100, 1+100*max(minHeadroom, scanned)/max(live, 1)))
}
