package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/archive"

	"github.com/capsplit/capsplit/split/files"
)

// A FileType is what output files hold.
type FileType uint8

// The types.
const (
	DefaultType FileType = iota // what the file's name says, or else Pcap
	Pcap
	Pcapng
	Payloads
	Streams       // one direction of TCP, reassembled
	Conversations // both directions
	Arrays
)

// A Compression is how outputs are compressed.
type Compression uint8

// The compressions.
const (
	DefaultCompression Compression = iota // what the file's name says; Zstd for an archive
	Uncompressed
	Gzip
	Zstd
	Best // for archives only
)

// resolveFormat sets the format of the files from what the user asked for, and from the name of a single file.
func (j *Job) resolveFormat() (err error) {
	o := &j.Output
	o.Format.Type = map[FileType]files.Type{Pcapng: files.Pcapng, Payloads: files.Payload, Streams: files.Stream, Conversations: files.Stream}[o.Type]
	o.Format.Compression = map[Compression]files.Compression{Gzip: files.Gzip, Zstd: files.Zstd, Best: files.Zstd}[o.Compression]
	if o.Format.Type == files.Payload || o.Format.Type == files.Stream {
		o.Format.MostBytes = j.Limits.FirstBytes
	}
	switch {
	case o.Compression == Best && o.Kind != ToArchive:
		return errors.New("--compress best needs --archive; other files take gzip or zstd")
	case o.Type == Arrays && (o.Kind != ToDirectory || o.Earlier == files.Append || o.Subdirs || o.Compression != DefaultCompression):
		return errors.New("-y npy writes one plain array for each input into the -o directory, so it takes none of -w, --bundle, --pipe, --append, --compress and --subdirs")
	case o.Type == Arrays:
		o.Kind = ToArrays
	case o.HasLayer:
		return errors.New("--layer needs -y npy; for files of payloads, use -y L7")
	case o.Kind == ToFile:
		o.Format, err = FormatOfName(o.Path, o.Format, o.Type != DefaultType, o.Compression != DefaultCompression)
	}
	return err
}

// archiveLevel returns how an archive is compressed.
func (o *Output) archiveLevel() archive.Level {
	switch o.Compression {
	case Uncompressed:
		return archive.Raw
	case Best:
		return archive.Best
	}
	return archive.Fast
}

// Extensions that promise a format, by kind. A name that ends in none of them
// promises nothing.
const (
	captureExtensions = " .pcap .pcapng .capz "
	jsonExtensions    = " .json .jsonl .ndjson "
	foreignExtensions = " .gz .xz .bz2 .lz4 .lzma .lz .br .z .sz .7z .rar .zip .tar .tgz .txz .tbz2" +
		" .tsv .parquet .pq .arrow .feather .avro .orc .xls .xlsx .ods .db .sqlite .sqlite3 .duckdb .h5 .hdf5 .npy .npz .pkl .pickle .mat .arff" +
		" .xml .yaml .yml .toml .html .htm .md .pdf .har .pdml .psml .erf .snoop .etl "
)

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

func hasExtension(path, extensions string) bool {
	return extensionOf(path) != "" && strings.Contains(extensions, " "+extensionOf(path)+" ")
}

// FormatOfName lets the extensions of a single file choose its format. They
// must agree with a type or a compression that the user gave.
func FormatOfName(path string, given files.Format, typeGiven, compressionGiven bool) (files.Format, error) {
	stem, named := path, given
	switch extensionOf(path) {
	case ".gz":
		stem, named.Compression = path[:len(path)-len(".gz")], files.Gzip
	case ".zst":
		stem, named.Compression = path[:len(path)-len(".zst")], files.Zstd
	}
	switch extensionOf(stem) {
	case ".pcap":
		named.Type = files.Pcap
	case ".pcapng":
		named.Type = files.Pcapng
	case ".capz":
		return given, fmt.Errorf("-w writes no archive; use --archive %s", path)
	}
	// Payloads are whatever was sent, so any name may be true of them.
	packets := given.Type == files.Pcap || given.Type == files.Pcapng
	switch {
	case typeGiven && named.Type != given.Type && given.Type != files.Pcapng:
		return given, fmt.Errorf("-y and the name %s ask for different formats; change one of them", path)
	case compressionGiven && named.Compression != given.Compression:
		return given, fmt.Errorf("--compress and the name %s ask for different compressions; change one of them", path)
	case packets && hasExtension(stem, " .zip .tar "):
		return given, fmt.Errorf("-w cannot write a %s file; use --bundle for that", extensionOf(stem))
	case packets && hasExtension(stem, foreignExtensions+".csv .zstd .gzip"+jsonExtensions):
		return given, wrongExtension("-w", stem, "pcap or pcapng, plain or as .gz or .zst")
	case typeGiven:
		named.Type = given.Type
	}
	return named, nil
}

func wrongExtension(flag, path, writes string) error {
	return fmt.Errorf("%s cannot write a %s file; it writes %s, so choose a name that says so", flag, extensionOf(path), writes)
}

// checkExtensions refuses a name that promises another format than it would get.
func (j *Job) checkExtensions() error {
	const noReport = foreignExtensions + ".zst" + captureExtensions
	for _, o := range j.namedOutputs() {
		switch {
		case slices.Contains(j.Input.Paths, o.path): // it is refused as an input
		case o.flag == "--archive" && hasExtension(o.path, foreignExtensions+".csv"+jsonExtensions):
			return wrongExtension(o.flag, o.path, "an indexed archive, usually named .capz")
		case o.flag == "--manifest" && hasExtension(o.path, noReport):
			return wrongExtension(o.flag, o.path, "CSV, or JSON Lines for a .json name")
		case o.flag == "--hits" && hasExtension(o.path, noReport+jsonExtensions):
			return wrongExtension(o.flag, o.path, "CSV")
		case (o.flag == "--summary" || o.flag == "--receipt") && hasExtension(o.path, noReport+".csv "):
			return wrongExtension(o.flag, o.path, "JSON")
		}
	}
	return nil
}
