// Package capsplit splits pcap and pcapng captures, stores them in indexed
// archives, and finds sessions and packets in either.
//
// Name what to read with [Files], and call a method of the [Input]:
//
//	summary, err := capsplit.Files("day.pcap").Split(ctx, "out", capsplit.Options{})
//
// The capsplit command is a thin layer over this package. Each method is one of
// its commands, and each field of [Options] one of its flags. Messages spell an
// option as its flag.
//
// Options that are wrong, or that a method cannot honour, give a [*UsageError]
// before anything is read or written. Cancelling the context ends a run after
// what was read has been written. Any number of calls may run at once.
package capsplit
