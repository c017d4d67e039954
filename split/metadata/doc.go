// Package metadata encodes pcapng output, and decides which of a capture's
// interfaces, name records and decryption secrets each output file gets.
//
// [Whole] encodes a single file with every block that it is given. [Parts] encodes
// the many files of a split, each with the metadata of its own packets. [Trim] is a
// step that removes what a single file or an archive should not get.
//
// Name records and lines of key logs are held in a log, under an identifier that also
// appears in packets: an address, a client random, or the like. When a packet shows an
// identifier, its file subscribes to that. It gets the entries that are known just
// ahead of the packet, and later ones where the capture has them. A secret without an
// identifier belongs to no packet, and is left out.
//
// The package does no I/O. Encoders append to the caller's memory, and keep nothing
// that points into a batch. Each is for one goroutine, and must be given the capture in
// order. What a file gets depends only on the capture and on which packets the file
// has, never on where batches end or on which files share an encoder.
//
// The API is not promised to stay the same between releases.
package metadata
