// Package store records a capture without end into a directory of archives, and
// reads such a directory as one capture.
//
//	000000041-20260301T101000Z.capz        sealed: its number, and its first packet's time
//	000000042-20260301T101500Z.capz.part   being written
//	.capsplit-store                        the recorder's lock, and its budget
//	.capsplit-catalogue, .capsplit-hosts   what each sealed archive holds
//
// The archives are the store. The other files only save time, and may be lost.
//
//	source ─▶ cutter ─▶ a part for each archive ─▶ sealer ─▶ keeper
//	                    compresses and writes      syncs,     deletes
//	                                               catalogues
//
// A Recorder is the only writer. A Snapshot takes no lock and changes nothing, so
// any number may be read meanwhile.
package store
