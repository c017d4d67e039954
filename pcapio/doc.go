// Package pcapio turns bytes into packets and packets back into bytes.
//
// Open tells a capture's format and compression by its content and returns a
// Reader, which is a Source of batches. Parser is the part that needs no I/O;
// doubt.go has its tests for damage, and salvage.go and search.go find the way on.
// ClassicFormat and PcapngFormat encode. Builder, Unifier and Shifter make new
// batches of old ones, for package transform.
//
// A packet is its record exactly as stored, so that copying it alters nothing:
//
//	pcap    seconds | fraction | captured | wire | frame
//	pcapng  type | size | interface | ticks (2) | captured | wire | frame | options | size
//
// Packets and blocks point into a mapped file or a shared buffer. They are
// read-only and valid until their batch is released, and a goroutine that
// touches them should run under Guard. Sections and interfaces never change and
// may be kept. A source is for one goroutine at a time, but its batches may be
// read and released on any.
package pcapio
