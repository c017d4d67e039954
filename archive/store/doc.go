// Package store records a capture without end into a directory of archives, and
// reads such a directory as one capture.
//
//	000000041-20260301T101000Z.capz        sealed: its number, and its first packet's time
//	000000042-20260301T101500Z.capz.part   being written
//	.capsplit-store                        the recorder's lock, and its budget
//	.capsplit-files                        the ledger: which files it has taken, and how far
//	.capsplit-catalogue, .capsplit-hosts   what each sealed archive holds
//
// Queries need only the archives. The catalogue saves them time, and may be lost.
//
//	source ─▶ rotator ─▶ a writer for each archive ─▶ sealer ─▶ pruner
//	                     tells the ledger, then       syncs,     deletes
//	                     writes each segment          catalogues
//
// A Recorder is the only writer. A Snapshot takes no lock and changes nothing, so
// any number may be read meanwhile.
//
// The API of this package is not promised to last. The files that it writes are.
package store
