package files

import (
	"encoding/binary"
	"io"
	"math"
	"time"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/fsys"
)

// These are from the zip specification. A number that does not fit its field is all ones
// there, and stands in a zip64 record.
const (
	localSignature, centralSignature                     = 0x04034b50, 0x02014b50
	endSignature, zip64EndSignature, zip64EndLocatorMark = 0x06054b50, 0x06064b50, 0x07064b50

	zip64Extra, timeExtra     = 1, 0x5455
	timeExtraSize             = 9
	baseVersion, zip64Version = 20, 45
	madeOnUnix                = 3 << 8
	utf8Flag                  = 1 << 11
	deflateMethod             = 8
	regularFile               = 0o100000
)

const memberMode = 0o644

var le = binary.LittleEndian

// zipLayout keeps the central directory in scratch space until the end.
type zipLayout struct {
	deflated  bool
	directory *fsys.Spool
	members   uint64
	buffer    []byte
}

func (z *zipLayout) appendHeader(dst []byte, e *entry) []byte {
	var wide []int64
	if max(e.size, e.stored) >= math.MaxUint32 {
		wide = []int64{e.size, e.stored}
	}
	dst = z.appendCommon(le.AppendUint32(dst, localSignature), e, len(wide))
	return appendExtras(append(dst, e.name...), e, wide)
}

func (*zipLayout) padding(int64) int { return 0 }

func (z *zipLayout) record(e *entry, offset int64) error {
	var wide []int64
	if max(e.size, e.stored, offset) >= math.MaxUint32 {
		wide = []int64{e.size, e.stored, offset}
		offset = math.MaxUint32
	}
	r := le.AppendUint16(le.AppendUint32(z.buffer[:0], centralSignature), madeOnUnix|zip64Version)
	r = append(z.appendCommon(r, e, len(wide)), 0, 0, 0, 0, 0, 0) // no comment, the first disk, not text
	r = le.AppendUint32(le.AppendUint32(r, (regularFile|memberMode)<<16), uint32(offset))
	z.buffer = appendExtras(append(r, e.name...), e, wide)
	z.members++
	_, err := z.directory.Write(z.buffer)
	return err
}

// appendCommon appends the fields that both headers have. With any zip64 fields, the sizes are among those.
func (z *zipLayout) appendCommon(dst []byte, e *entry, zip64Fields int) []byte {
	var flags, method, extra uint16
	version := uint16(baseVersion)
	size := uint32(e.size)
	stored := uint32(e.stored)
	if zip64Fields > 0 {
		version = zip64Version
		size = math.MaxUint32
		stored = math.MaxUint32
		extra = uint16(4 + 8*zip64Fields)
	}
	if utf8.Valid(e.name) {
		flags = utf8Flag
	}
	if z.deflated {
		method = deflateMethod
	}
	dst = le.AppendUint16(le.AppendUint16(le.AppendUint16(dst, version), flags), method)
	dst = le.AppendUint32(le.AppendUint32(dst, dosTime(e.seconds)), e.crc)
	dst = le.AppendUint32(le.AppendUint32(dst, stored), size)
	return le.AppendUint16(le.AppendUint16(dst, uint16(len(e.name))), extra+timeExtraSize)
}

// appendExtras appends any zip64 fields, and the time in UTC. The DOS time in the header has
// no zone, so readers would take that for local time.
func appendExtras(dst []byte, e *entry, fields []int64) []byte {
	if len(fields) > 0 {
		dst = le.AppendUint16(le.AppendUint16(dst, zip64Extra), uint16(8*len(fields)))
	}
	for _, field := range fields {
		dst = le.AppendUint64(dst, uint64(field))
	}
	const hasModificationTime = 1
	dst = append(le.AppendUint16(le.AppendUint16(dst, timeExtra), timeExtraSize-4), hasModificationTime)
	return le.AppendUint32(dst, uint32(min(max(e.seconds, 0), math.MaxUint32)))
}

// dosTime is in UTC, and as near as the years from 1980 to 2107 allow.
func dosTime(seconds int64) uint32 {
	const first, last = 315532800, 4354819198
	t := time.Unix(min(max(seconds, first), last), 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return uint32(year-1980)<<25 | uint32(month)<<21 | uint32(day)<<16 | uint32(hour)<<11 | uint32(minute)<<5 | uint32(second/2)
}

func (z *zipLayout) finish(out io.Writer, offset int64) error {
	size := z.directory.Size()
	if _, err := io.CopyBuffer(out, io.NewSectionReader(z.directory, 0, size), make([]byte, min(size+1, chunkBytes))); err != nil {
		return err
	}
	var end []byte
	if z.members >= math.MaxUint16 || max(size, offset) >= math.MaxUint32 {
		const zip64EndSize, disks = 44, 1
		end = le.AppendUint64(le.AppendUint32(end, zip64EndSignature), zip64EndSize)
		end = le.AppendUint16(le.AppendUint16(end, madeOnUnix|zip64Version), zip64Version)
		for _, field := range []uint64{0, z.members, z.members, uint64(size), uint64(offset)} {
			end = le.AppendUint64(end, field)
		}
		end = le.AppendUint32(le.AppendUint32(end, zip64EndLocatorMark), 0)
		end = le.AppendUint32(le.AppendUint64(end, uint64(offset+size)), disks)
	}
	members := uint16(min(z.members, math.MaxUint16))
	end = le.AppendUint32(le.AppendUint32(end, endSignature), 0)
	end = le.AppendUint16(le.AppendUint16(end, members), members)
	end = le.AppendUint32(le.AppendUint32(end, uint32(min(size, math.MaxUint32))), uint32(min(offset, math.MaxUint32)))
	_, err := out.Write(le.AppendUint16(end, 0))
	return err
}
