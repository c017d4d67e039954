// Package memory hides the latency of main memory, for code that touches packets scattered
// over many MiB.
//
// A walk from record to record learns each address only from the load before it, and so
// waits for one cache miss after another. The Prefetch functions let those misses overlap.
// Gather prefetches while it copies. Zeroed and huge pages save page faults.
// Prefetching and huge pages are only hints, and never fail. All functions are safe for
// concurrent use.
package memory
