// Package archive stores a capture in one indexed .capz file, and reads it back.
// It also keeps the same index beside a plain capture, as a .capidx sidecar.
//
// An archive is a zstd stream. All but the packets is in skippable frames, here
// called envelopes, so that stock zstd turns it into a capture:
//
//	archive   header  segment…  index page…  tail
//	segment   head  part…              some MiB of packets, clustered by session
//	part      places  zstd frame       whole records, and where they belong
//
// Index pages may also stand between segments. docs/archive-format.md has every
// byte.
//
// Writer.Run stores a split. Its sink only cuts the packets into segments; other
// goroutines describe, cluster, pack and write them. OpenArchive and OpenNarrowed
// give a pcapio.Source, and use an index where there is one. Each type is for one
// goroutine at a time, and spreads its work over others by itself.
package archive
