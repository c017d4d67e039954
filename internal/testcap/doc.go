// Package testcap builds frames and captures for tests, and reads captures back. It also runs
// property tests, injects I/O faults and finds external tools.
//
// Its builders and its reader share no code with the product, so that they can check it.
// The builders panic on arguments that make no sense, since those are a test's own mistakes.
// They return fresh memory and may be called concurrently.
package testcap
