package pcapio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/capsplit/capsplit/pcapio/decompress"
)

const (
	// identifyBytes is enough to tell any of the formats below.
	identifyBytes = 1024
	// identifyWait is how long a stream may take to deliver them.
	identifyWait = 200 * time.Millisecond
	// A damaged capture may decompress to nonsense well before a checksum says so.
	// These bound the search for one.
	checksumBytes = 4 << 20
	checksumWait  = 3 * time.Second

	convertWithEditcap = "convert it with `editcap -F pcapng IN OUT.pcapng`"
	copyAsBinary       = "the packets cannot be restored; copy it again in binary mode, and use `ssh` without `-t`"
	captureToFile      = "the packets cannot be restored; capture again with `-w FILE`, or redirect in cmd.exe"
	unpackFirst        = "unpack it and name the captures inside"
)

// A foreignFormat is a file format that people mistake for pcap or pcapng.
type foreignFormat struct {
	offset       int
	magic        string
	what, remedy string
}

var foreignFormats = [...]foreignFormat{
	{0, "GMBU", "a Microsoft Network Monitor (NetMon) capture", convertWithEditcap},
	{0, "RTSS", "a Microsoft Network Monitor (NetMon) capture", convertWithEditcap},
	{0, "snoop\x00\x00\x00", "a snoop capture", convertWithEditcap},
	{0, "btsnoop\x00", "a Bluetooth snoop log", convertWithEditcap},
	{0, "XCP\x00", "a NetXray or Sniffer capture", convertWithEditcap},
	{0, "TRSNIFF data", "a Sniffer capture", convertWithEditcap},
	{0, "\x7fver", "an OmniPeek capture", convertWithEditcap},
	{0, "PK\x03\x04", "a zip archive", unpackFirst + ", or pipe one from `unzip -p`"},
	{0, "PK\x05\x06", "an empty zip archive", "fetch the capture again"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", unpackFirst + ", or pipe one from `7z x -so`"},
	{0, "Rar!\x1a\x07", "a RAR archive", unpackFirst},
	{0, "LZIP", "compressed with lzip", "pipe it from `lzip -dc`"},
	{0, "\x5d\x00\x00", "compressed with the older lzma", "pipe it from `xz -dc`"},
	{0, "\x1f\x9d", "compressed with Unix compress", "pipe it from `gzip -dc`"},
	{0, "MSCF", "a cabinet archive", unpackFirst},
	{257, "ustar", "a tar archive", unpackFirst + ", or pipe one from `tar -xOf`"},
	{0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
}

func foreignFormatOf(head []byte) *foreignFormat {
	for i, f := range foreignFormats {
		if len(head) > f.offset && bytes.HasPrefix(head[f.offset:], []byte(f.magic)) {
			return &foreignFormats[i]
		}
	}
	return nil
}

// expectCapture fails unless the input begins as pcap or pcapng does.
// Compression names what the input was unwrapped from, if anything.
func expectCapture(ctx context.Context, in *Input, compression string) error {
	head, err := in.Peek(ctx, magicBytes)
	if err != nil || StartsCapture(head) {
		return err
	}
	size, wait := identifyBytes, identifyWait
	if compression != "" {
		size, wait = checksumBytes, checksumWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	head, err = in.Peek(ctx, size)
	head = head[:min(len(head), identifyBytes)] // whatever has come will do
	if _, damaged := errors.AsType[*DamageError](err); damaged && foreignFormatOf(head) == nil {
		return err
	}
	what, remedy := identify(head)
	if compression != "" && isArchive(head) {
		what = "a capsplit archive"
		remedy = "decompress it first, since an archive is read only as it was written"
	}
	if compression != "" {
		what += " (after " + compression + " decompression)"
	}
	return &NotCaptureError{in.name, what, remedy}
}

// identify says what begins with head, and what to do about it.
func identify(head []byte) (what, remedy string) {
	if f := foreignFormatOf(head); f != nil {
		return f.what + ", not pcap or pcapng", f.remedy
	}
	switch {
	case len(head) == 0:
		return "empty", "check that the capture or the copy that should have filled it ran"
	case isArchive(head):
		return "a capsplit archive, or a damaged one", "give it to capsplit as it is, or try `capsplit recover`"
	case decompress.Detect(head) != "":
		return "compressed once more", "decompress it once and try again"
	case isUTF16(head):
		return "UTF-16 text, which is what PowerShell's `>` makes of a capture", captureToFile
	case isReencoded(head):
		return "a capture that was saved as UTF-8 text, as PowerShell or an editor may do", captureToFile
	case hasChangedLineEnds(head):
		return "a pcapng capture whose line ends were changed on its way", copyAsBinary
	case allZero(head):
		return "nothing but zeros at its start", "check that the capture or the copy that should have filled it ended well"
	case textBeforeCapture(head) > 0:
		size := textBeforeCapture(head)
		return fmt.Sprintf("a capture with %d bytes of text before it", size),
			fmt.Sprintf("pipe it through `tail -c +%d`, and keep messages out of it next time by leaving out `2>&1`", size+1)
	case isText(head):
		return identifyText(string(head))
	case isETL(head):
		return "a Windows event trace (ETL), not pcap or pcapng", "convert it with `pktmon etl2pcap` or etl2pcapng"
	case isERF(head):
		return "an Endace ERF capture, not pcap or pcapng", convertWithEditcap
	case len(head) < magicBytes:
		return "too short to be a capture", "fetch or capture it again"
	}
	return "not a pcap or pcapng capture", "if Wireshark opens it, " + convertWithEditcap
}

func identifyText(text string) (what, remedy string) {
	lower := strings.ToLower(text)
	switch {
	case strings.Contains(lower, "<html") || strings.Contains(lower, "<!doctype html"):
		return "an HTML page, not a capture", "the download gave a web page; fetch the raw file"
	case isTcpdumpText(text):
		return "tcpdump's text output, not a capture", "capture with `tcpdump -w FILE`, or pipe from `tcpdump -U -w -`"
	}
	return "text, not a pcap or pcapng capture", "save the packets themselves, as `tcpdump -w` does, or convert a hex dump with text2pcap"
}

func isTcpdumpText(text string) bool {
	for _, mark := range [...]string{"tcpdump: ", "listening on ", "reading from file ", "Flags [", " ARP, ", "ethertype "} {
		if strings.Contains(text, mark) {
			return true
		}
	}
	return strings.Contains(text, " > ") && (strings.Contains(text, "IP ") || strings.Contains(text, "IP6 "))
}

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// isReencoded looks for a little-endian pcap's magic number after it was read as
// Latin-1 or as UTF-8, and written as UTF-8.
func isReencoded(head []byte) bool {
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	return bytes.HasPrefix(head, []byte("ÔÃ²¡")) || bytes.HasPrefix(head, []byte("\ufffdò\ufffd"))
}

// hasChangedLineEnds looks for a section header whose type, which is made of
// line ends for this purpose, has gained or lost some.
func hasChangedLineEnds(head []byte) bool {
	const lengthAndMark = 8
	rest := bytes.TrimLeft(head, "\r\n")
	if len(rest) == len(head) || len(rest) < lengthAndMark || len(head)-len(rest) > 2*magicBytes {
		return false
	}
	mark := rest[blockSize:lengthAndMark]
	isMark := binary.LittleEndian.Uint32(mark) == byteOrderMagic || binary.BigEndian.Uint32(mark) == byteOrderMagic
	return isMark && !bytes.HasSuffix(head[:len(head)-len(rest)], []byte("\n\r\r\n"))
}

// textBeforeCapture returns the size of the whole lines that precede a file
// header, or 0.
func textBeforeCapture(head []byte) (size int) {
	for line := range bytes.Lines(head) {
		size += len(line)
		if !isText(line) {
			return 0
		}
		if StartsCapture(head[size:]) {
			return size
		}
	}
	return 0
}

func isText(head []byte) bool {
	for len(head) > 0 && utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError && size == 1 || r < ' ' && !strings.ContainsRune("\t\n\r\x1b", r) {
			return false
		}
		head = head[size:]
	}
	return true
}

// isETL looks for the first event of a trace, which has no magic number. After
// a buffer header that starts with its size comes a system event header.
func isETL(head []byte) bool {
	const bufferHeader, markerFlags = 72, 0xc0
	if len(head) < bufferHeader+4 {
		return false
	}
	size := binary.LittleEndian.Uint32(head)
	event := head[bufferHeader:]
	return size > 0 && size%1024 == 0 && size <= maxRecordBytes && (event[2] == 1 || event[2] == 2) && event[3] == markerFlags
}

// isERF looks for a chain of plausible record headers, as ERF has no magic number.
//
//	time (8) | type | flags | record length (2) | losses (2) | wire length (2)
func isERF(head []byte) bool {
	const header, lastType, year1990 = 16, 48, 631152000
	records := 0
	for ; len(head) >= header; records++ {
		seconds := binary.LittleEndian.Uint32(head[4:])
		kind := head[8] & 0x7f
		size := int(binary.BigEndian.Uint16(head[10:]))
		wire := int(binary.BigEndian.Uint16(head[14:]))
		if seconds < year1990 || kind == 0 || kind > lastType || size < header || wire > 16<<10 || size > wire+256 {
			return false
		}
		head = head[min(size, len(head)):]
	}
	return records > 0
}
