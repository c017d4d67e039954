// Package pcapio reads and writes pcap and pcapng captures.
//
// # Reading
//
// [Open] tells the format and the compression (gzip, zstd, lz4, xz or bzip2) from
// the content. A [Reader] yields batches of packets until io.EOF:
//
//	reader, err := pcapio.Open(ctx, "in.pcapng.gz", pcapio.ReadOptions{})
//	…
//	defer reader.Close()
//	var batch pcapio.Batch
//	for {
//		if err := reader.Next(ctx, &batch); err != nil {
//			return err // io.EOF at a clean end
//		}
//		for _, packet := range batch.Packets {
//			fmt.Println(packet.Time(), len(packet.Frame()))
//		}
//		batch.Release()
//	}
//
// A damaged capture gives a [*DamageError] after the last good packet, and one
// that ends inside a record a [*CutError]. With [ReadOptions].Salvage the reader
// skips damaged records and goes on.
//
// A Reader also takes the place of gopacket's pcap.OpenOffline or pcapgo.NewReader:
//
//	for packet := range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() { … }
//	err = reader.Err()
//
// # Writing
//
// A [Packet] is its record exactly as stored, and a [Block] is any other part of
// the file. Writing the blocks and some of the records in order gives a capture in
// the same format:
//
//	for block, packet := range batch.Parts() {
//		if block != nil {
//			out = append(out, block.Bytes...)
//		} else if wanted(packet) {
//			out = append(out, packet.Record...)
//		}
//	}
//
// [ClassicFormat] and [PcapngFormat] convert. A classic pcap is the Header of
// [ClassicFormatOf](packet.Interface), followed by AppendRecord of each packet
// whose interface that format Holds. The records look like this:
//
//	pcap    seconds | fraction | captured | wire | frame
//	pcapng  type | size | interface | ticks (2) | captured | wire | frame | options | size
//
// # Memory and concurrency
//
// The packets and blocks of a batch point into a mapped file or a shared buffer.
// They are read-only, and valid until the batch is released. If the file may be
// truncated meanwhile, touch them only under [Guard]. Sections and interfaces never
// change, and may be kept. A source is for one goroutine at a time, but its batches
// may be read and released on any.
//
// # What is promised to last
//
// These names keep working in later releases:
//
//   - reading: Open, NewReader, Reader, ReadOptions, Hole, OpenInput, NewInput, Input,
//     Source, Batch, Parser and Guard;
//   - gopacket: DataSource and LinkType;
//   - the parts of a capture: Packet, Block, BlockType and its constants, Section,
//     Interface and Time;
//   - writing: ClassicFormat, ClassicFormatOf, CompatFormatOf, ParseClassicHeader,
//     PcapngFormat and Loss;
//   - errors: NotCaptureError, CutError, DamageError and ErrShrunk.
//
// The other names serve the rest of capsplit, and may change.
package pcapio
