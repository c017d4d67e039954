// Package container has the hash table, list and queue that hold state for packets.
// They reuse their memory, so a steady stream of packets allocates nothing. None of
// them is safe for concurrent use, and the zero value of each is empty.
//
// There is one hash table, [Index]. It maps hashes to small integers, and leaves the
// keys to its owner. [Table] stores keys and values of any type beside it. The session
// tracker stores its keys in a more compact form, so it uses an Index directly.
package container
