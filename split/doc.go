// Package split is the pipeline. [Run] reads a capture, selects packets, sorts them into
// buckets and hands them to sinks. Its API is not promised to last.
//
//	source ─▶ dissect, select, key ─▶ fragments ─▶ steps ─▶ account ─▶ sink
//	serial         on all cores        in order    see Step           ├▶ sink
//	                                                                  └▶ …
//
// Packets travel in a [session.Batch] of a few thousand, so locks and calls through
// interfaces are paid for each batch and never for a packet. The packets point into the
// source's memory, which is given back as soon as the last sink has seen them. No result
// depends on the number of threads or on where the batches end.
//
// To change or drop packets, write a [Step] and append it to Options.Steps. To write
// packets somewhere, write a [Sink] and pass it to Run. Each says on which goroutines
// it is called. To learn something about each session, write a [session.Analyser].
package split
