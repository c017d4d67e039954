// Package archive stores a capture in one indexed .capz file, and reads it back.
// It also keeps the same index beside a plain capture, as a .capidx sidecar.
//
// An archive is a zstd stream. Everything but the capture's records is in skippable
// frames, called envelopes, so that stock zstd turns an archive into a capture:
//
//	archive   header  segment…  index page…  tail
//	segment   head  part…              some MiB of packets, clustered by session
//	part      places  zstd frame       whole records, and their original positions
//
// Index pages may also stand between segments. docs/developers/format.md defines
// every byte.
//
// To write, call Create or NewWriter, then Run, Commit and Close. Run's sink only
// cuts the packets into segments; a segmentWriter clusters, compresses and writes
// them on other goroutines. To read, call OpenArchive, or OpenNarrowed for a capture
// with a sidecar. Both give a pcapio.Source, which uses the index if that saves work.
//
// Each type is for one goroutine at a time, and starts others as it needs them.
// The API of this package is not promised to last; the format is.
package archive
