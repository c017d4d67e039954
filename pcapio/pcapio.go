// Package pcapio turns bytes into packets and packets back into bytes.
package pcapio

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/transform"
)

// A ClassicFormat is what a classic file header says. It is comparable.
type ClassicFormat = pcapio.ClassicFormat

// A NotCaptureError says that an input is something other than a capture.
type NotCaptureError = pcapio.NotCaptureError

// A CutError says that a capture ends inside its last record or block, as it
// does when its writer was stopped.
type CutError = pcapio.CutError

// A DamageError says that a capture cannot be read past some point.
type DamageError = pcapio.DamageError

// An Input is an opened file, named pipe or stream, not yet interpreted. Close
// may be called while a Read waits; otherwise it is for one goroutine at a time.
type Input = pcapio.Input

// Loss is a set of things that pcapng holds and classic pcap does not.
type Loss = pcapio.Loss

// A Packet is one record, as stored, with what is needed to read it. Fields
// are decoded on demand, because most packets are only ever copied.
type Packet = pcapio.Packet

// A Section is a classic pcap file or one section of a pcapng file. It does
// not change, and stays valid after its batch is released.
type Section = pcapio.Section

// An Interface describes the packets captured on it. A classic pcap has one.
// It does not change, and stays valid after its batch is released.
type Interface = pcapio.Interface

// A Block is a part of a capture that is not a packet.
type Block = pcapio.Block

// BlockType is a pcapng block type.
type BlockType = pcapio.BlockType

// A Parser turns the bytes of one capture into packets and blocks. The zero
// Parser expects a file header.
type Parser = pcapio.Parser

// A PcapngFormat encodes the blocks of one pcapng section. It takes them from
// classic pcap or from pcapng of either byte order, and keeps their options.
// What already has the right form is copied verbatim.
type PcapngFormat = pcapio.PcapngFormat

// ReadOptions tune a Reader. None of them changes what it yields, only where
// batches end.
type ReadOptions = pcapio.ReadOptions

// A Reader is the Source for one pcap or pcapng input, compressed or not.
type Reader = pcapio.Reader

// A Source yields one capture, a batch at a time. The blocks and records of
// its batches, put together in order, are a valid pcap or pcapng file.
type Source = pcapio.Source

// A Batch is a stretch of a capture. The bytes of its packets and blocks are
// read-only, and valid until Release.
type Batch = pcapio.Batch

// Time is a moment since the Unix epoch. Unlike time.Time it holds no pointer,
// and unlike a count of nanoseconds it covers what pcapng can store.
type Time = pcapio.Time

// The block types that carry metadata. Frozen: they are pcapng's.
const (
	SectionBlock    = pcapio.SectionBlock
	InterfaceBlock  = pcapio.InterfaceBlock
	NamesBlock      = pcapio.NamesBlock
	StatisticsBlock = pcapio.StatisticsBlock
	SecretsBlock    = pcapio.SecretsBlock
)

// ErrShrunk means that bytes of an input file vanished while it was being read.
var ErrShrunk = pcapio.ErrShrunk

// ParseClassicHeader returns the format of the file that begins with data.
func ParseClassicHeader(data []byte) (ClassicFormat, error) {
	return pcapio.ParseClassicHeader(data)
}

// ClassicFormatOf returns the format that suits an interface's packets: the
// input's own header if it is a classic pcap. The snap length of a pcapng
// interface plays no part, so that those of one link type can share a file.
func ClassicFormatOf(i *Interface) ClassicFormat {
	return pcapio.ClassicFormatOf(i)
}

// CompatFormatOf returns the format that SplitCap writes: big-endian, in
// microseconds, with each wire length set to the captured length.
func CompatFormatOf(i *Interface) ClassicFormat {
	return pcapio.CompatFormatOf(i)
}

// Guard runs work and returns its error, or ErrShrunk if work touches a part of
// a mapped file that no longer exists. Other panics pass through. It covers the
// calling goroutine only.
func Guard(work func() error) (err error) {
	return pcapio.Guard(work)
}

// NewInput returns a stream that reads from r. Closing it does not close r.
func NewInput(name string, r io.Reader) *Input {
	return pcapio.NewInput(name, r)
}

// OpenInput opens a path, or standard input for "-". It does not wait for the
// writer of a named pipe; the first Peek or Read does.
func OpenInput(path string) (*Input, error) {
	return pcapio.OpenInput(path)
}

// Merge returns one capture with the packets of all inputs in order of time.
// Equal times go in the order of the inputs, and each input keeps its own order.
// The result is a classic pcap if all inputs have the same file header, and
// otherwise one pcapng section with their interfaces and metadata.
//
// A source with a method Stream() bool that returns false may be opened now, to
// find when it begins, and again when the merge gets there. Any other stays open.
//
// An input that fails does not stop the others. Next returns their errors,
// joined, in place of io.EOF. Merge itself fails if no input yields a header.
func Merge(ctx context.Context, inputs []func(context.Context) (Source, error)) (Source, error) {
	const memoryBytes = 64 << 20
	var openers []transform.Opener
	for _, open := range inputs {
		openers = append(openers, func(ctx context.Context, _ transform.Allowance) (Source, error) { return open(ctx) })
	}
	return transform.Merge(ctx, openers, memoryBytes)
}

// Open returns a Reader for a path, or for standard input if it is "-".
func Open(ctx context.Context, path string, o ReadOptions) (*Reader, error) {
	return pcapio.Open(ctx, path, o)
}

// NewReader waits for enough of an input to tell what it is. It owns the input,
// and closes it on failure too. What is not a capture gives a *NotCaptureError.
func NewReader(ctx context.Context, in *Input, o ReadOptions) (*Reader, error) {
	return pcapio.NewReader(ctx, in, o)
}
