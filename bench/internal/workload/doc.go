// Package workload makes the benchmark's inputs, and judges what tools make of them.
// It uses gopacket, which shares no code with capsplit.
//
// An Input is a real capture, real traffic repeated under new addresses, or traffic
// generated from a fixed seed. A Store keeps each on disk while scenarios need it.
//
// A Rule describes the right output of a job. An Expectation reduces the input and an
// output to multisets of packet hashes, so neither file names nor order matter, and counts
// the packets kept, lost, duplicated and altered. Payload files are compared whole.
//
// Nothing here is safe for concurrent use. A frame is valid only until the next is made or read.
package workload
