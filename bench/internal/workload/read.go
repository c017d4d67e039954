package workload

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// PipeExtension marks a file that holds many captures, each after its length as a little-endian uint64.
const PipeExtension = ".pipe"

const largestFrame = 1 << 20

// visitor is given each packet of a capture. The frame is valid during the call.
type visitor func(link layers.LinkType, info gopacket.CaptureInfo, frame []byte)

// reader reads one file after another through one buffer.
type reader struct{ buffer *bufio.Reader }

func newReader() reader { return reader{bufio.NewReaderSize(nil, 256<<10)} }

// ReadCapture visits the packets of a capture. A frame is valid during the call.
func ReadCapture(path string, visit func(layers.LinkType, gopacket.CaptureInfo, []byte)) error {
	return newReader().readFile(path, largestFrame, visit, func() {})
}

// readFile visits the packets of a pcap or pcapng file, which may be compressed, or of
// a file that holds many. It calls ended after each capture.
func (r reader) readFile(path string, size int64, visit visitor, ended func()) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.buffer.Reset(file)
	switch filepath.Ext(path) {
	case PipeExtension:
		return readPipe(r.buffer, visit, ended)
	case ".zip":
		return r.readZip(file, size, visit, ended)
	}
	defer ended()
	return readCapture(r.buffer, size, visit)
}

func (r reader) readZip(file io.ReaderAt, size int64, visit visitor, ended func()) error {
	bundle, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	for _, member := range bundle.File {
		content, err := member.Open()
		if err != nil {
			return err
		}
		r.buffer.Reset(content)
		if err := errors.Join(readCapture(r.buffer, int64(member.UncompressedSize64), visit), content.Close()); err != nil {
			return err
		}
		ended()
	}
	return nil
}

func readPipe(stream io.Reader, visit visitor, ended func()) error {
	buffer := bufio.NewReader(nil)
	for {
		var size int64
		if err := binary.Read(stream, binary.LittleEndian, &size); err != nil {
			return ignoreEOF(err)
		}
		buffer.Reset(io.LimitReader(stream, size))
		if err := readCapture(buffer, size, visit); err != nil {
			return err
		}
		ended()
	}
}

// readCapture takes the capture's size as a bound on a frame, because pcapgo would
// otherwise allocate a whole snap length for each of a million tiny files.
func readCapture(stream *bufio.Reader, size int64, visit visitor) error {
	magic, err := stream.Peek(4)
	if err != nil {
		return errors.New("no file header")
	}
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		plain, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		return readCapture(bufio.NewReader(plain), largestFrame, visit)
	case isZstd(binary.LittleEndian.Uint32(magic)):
		return readZstd(stream, visit)
	case string(magic) == "\n\r\r\n":
		ng, err := pcapgo.NewNgReader(stream, pcapgo.NgReaderOptions{ErrorOnMismatchingLinkType: true})
		if err != nil {
			return err
		}
		return readPackets(ng, ng.LinkType(), visit)
	}
	classic, err := pcapgo.NewReader(stream)
	if err != nil {
		return err
	}
	classic.SetSnaplen(uint32(min(size, largestFrame)))
	return readPackets(classic, classic.LinkType(), visit)
}

// zstdDecoders saves making a decoder, with its window, for each of many small files.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only a bad option is an error
	return decoder
}}

func readZstd(stream io.Reader, visit visitor) error {
	const smallBytes = 4096
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	if err := decoder.Reset(stream); err != nil {
		return err
	}
	plain := bufio.NewReaderSize(decoder, smallBytes)
	if _, err := plain.Peek(smallBytes); errors.Is(err, io.EOF) {
		return readCapture(plain, smallBytes, visit)
	} else if err != nil {
		return err
	}
	return readCapture(plain, largestFrame, visit)
}

func isZstd(magic uint32) bool {
	const frame, skippableFrame = 0xfd2fb528, 0x184d2a50
	return magic == frame || magic&^0xf == skippableFrame
}

func readPackets(source gopacket.ZeroCopyPacketDataSource, link layers.LinkType, visit visitor) error {
	for {
		frame, info, err := source.ZeroCopyReadPacketData()
		if err != nil {
			return ignoreEOF(err)
		}
		visit(link, info, frame)
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
