// Package edit holds the steps of a split that change or drop packets: [Edit] cuts
// and masks them, [Pseudonymize] replaces their addresses, [Decap] takes them out of
// their tunnels, and [TCPOnly] drops all but TCP.
//
// A step never writes to the input. It points a batch's packets at edited copies, which
// live until the batch is released. A step serves one run, and its result does not
// depend on where batches end. Each type says whether it may take batches concurrently.
//
// The API is not promised to stay the same between releases.
package edit
