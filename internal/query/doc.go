// Package query finds the sessions and packets that a job asks for, in a capture,
// an archive, a merge or a store.
//
// A Query has a filter.Selection, which tests single packets, and a Condition, which
// tests whole sessions. Source.Plan asks the indexes about the Condition. They accept
// some sessions, rule out others, and leave the rest in doubt. Plan.Resolve reads the
// packets of those in doubt and tests them. The result is a filter.Selection again, by
// which the indexes narrow the job's own reading:
//
//	Query ─▶ Source.Plan ─▶ Plan.Resolve ─▶ Selection ─▶ a reading of packets
//	         asks indexes   reads packets             └▶ Source.Table, rows from indexes
//
// # Tunnels
//
// A Condition is tested on the innermost sessions, whatever the job's depth. If it needs
// flows, it is tested on the tunnels around them too. The resulting set matches at any depth.
//
// # An index only saves work
//
// The answer is always that of a scan of all packets. A source consists of parts: one
// file, the inputs of a merge, or the archives of a store. An index describes its own
// part as if there were no other, so a session is in doubt if
//
//   - it has packets in several parts, and the search for names would go on in a later one;
//   - it has IP fragments, and some other part has too or is merged with its own;
//   - it is a tunnel, or has packets in one that the index does not enter;
//   - its protocol is asked for, and FTP has announced it in another part;
//   - one of its parts has no index, or an index without names; or
//   - the condition needs what no index holds, such as payloads.
//
// A store's unfinished archives are one part, which is indexed in memory. For a table, so are
// archives that share a datagram. Neither is done if it would read most of the store.
//
// If an index is damaged, the packets are read instead. Sizes and counts may decide
// how an answer is found, but never what it is.
//
// # Adding a condition
//
// Implement Condition in a file of its own, and add it to the job's list of conditions.
// Narrow may return EverySession until an index can do better.
//
// A Source, and all that it returns, is for one goroutine at a time.
package query
