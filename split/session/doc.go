// Package session tracks sessions: it numbers them, tells the client from the server,
// divides them at a timeout or a new handshake, and limits how much of each is kept.
// It also defines the [Batch] of packets that passes through the pipeline, and
// reassembles TCP streams ([Assembler]) and UDP datagrams ([DatagramJoiner]).
// Its API is not promised to last.
//
// A [Tracker] is a step of the pipeline. It tracks whatever a batch's entries are
// keyed by, which is the sessions or else the buckets of another group. Its table is
// divided into shards by hash, and each shard takes the batches in order:
//
//	Partition ─▶ shard 0 ─┬─▶ Gather ─▶ a Mark for each entry ─▶ Analysis, sinks
//	          └▶ shard 1 ─┘   (numbers new sessions)
//
// Each shard runs on one goroutine at a time and shares nothing with the others, so
// nothing here takes a lock. No result depends on the number of shards.
//
// # Adding an analyser
//
// An [Analyser] keeps more state for each session. Write one file like counter.go, with
// a [Column] of that state and an Analyse method, and add it to a run with one call of
// [Attach]. For the ordered bytes of TCP, give its marks to an [Assembler], and call
// [Assembler.Release] as soon as it knows enough of a session.
package session
