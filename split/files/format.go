package files

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/session"
)

// Type is what the files hold.
type Type uint8

// The types.
const (
	Pcap    Type = iota
	Pcapng       // with the metadata that each file needs
	Payload      // TCP and UDP payloads in capture order
	Stream       // one direction of TCP, reassembled; needs the flow group
)

// fileTypes has all that the package knows of each Type. A new one needs a file with its
// encoder, and a row here.
var fileTypes = [...]fileType{
	Pcap:    {extension: ".pcap", newEncoder: newPcapEncoder, isCapture: true, hasParts: true},
	Pcapng:  {extension: ".pcapng", newEncoder: newPcapngEncoder, isCapture: true},
	Payload: {extension: ".bin", newEncoder: newPayloadEncoder},
	Stream:  {extension: ".bin", newEncoder: newStreamEncoder},
}

type fileType struct {
	extension  string
	newEncoder func(*writer) encoder
	// isCapture says that pcapio reads such a file.
	isCapture bool
	// hasParts says that a bucket continues in further files if one cannot hold a packet.
	hasParts bool
}

// An encoder turns packets into the bytes of one Type of file, and gives them to its
// writer's pool. It may also implement burstEncoder or waitingEncoder.
type encoder interface {
	// encode is called for every batch.
	encode(batch *session.Batch) error
	// finish writes what the encoder has held back.
	finish() error
}

// A burstEncoder takes its packets as bursts, which the pipeline makes as it dissects them.
type burstEncoder interface {
	burstSplitter() burstSplitter
}

// A waitingEncoder holds data back while it waits for earlier packets.
type waitingEncoder interface {
	// endWaits is called when a live input pauses. It returns how many waits it ended.
	endWaits() (uint64, error)
}

// Compression is how each file is compressed.
type Compression = backend.Compression

// The compressions.
const (
	Plain = backend.Plain
	Gzip  = backend.Gzip
	Zstd  = backend.Zstd
)

// compressions has the extension of each Compression, and the name that pcapio gives it.
var compressions = [...]struct{ extension, name string }{
	Gzip: {".gz", "gzip"},
	Zstd: {".zst", "zstd"},
}

// A Format says how packets become bytes. The zero Format is plain pcap.
type Format struct {
	Type        Type
	Compression Compression
	// Compat writes Pcap as SplitCap does.
	Compat bool
	// MostBytes, unless 0, cuts each bucket's Payload or Stream at this size.
	MostBytes uint64
	// Tunnel repeats the run's own option, which Stream needs to place fragments.
	Tunnel dissect.Tunnel
}

// extension returns how the names of such files end, as in ".pcap.gz".
func (f Format) extension() string {
	return fileTypes[f.Type].extension + compressions[f.Compression].extension
}
