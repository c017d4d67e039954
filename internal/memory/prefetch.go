package memory

// This file asks the processor for memory that is about to be read.
//
// A walk from record to record, or from chunk to chunk, learns each address only
// from the load before it, and so waits for one cache miss after another. Asking
// ahead lets the misses overlap. A prefetch is a hint, and never faults.
