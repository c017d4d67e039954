package truth

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A row is one row of a truth file. Real files have millions, so it is small and has no pointers.
type row struct {
	conditions
	// number counts the rows of all files from 0, and label is an index in Table.labels.
	number, label uint32
}

// conflicting takes the place of the label where equal rows have different ones.
const conflicting = math.MaxUint32

// conditions say which sessions a row fits. Two rows are equal if these are.
type conditions struct {
	// start and end are nanoseconds since 1970, and both count as inside.
	start, end int64
	src, dst   network
	// In ICMP, srcPort is the type.
	srcPort, dstPort portRange
	protocol         uint8
	// precision is that of a flow's start, as an index in precisions.
	precision uint8
	// lacksEnd says that the file does not tell how long a flow lasted.
	lacksEnd bool
}

// These stand for classes of protocols. No session has either number: 0 is an
// extension header of IPv6, and 255 is reserved.
const (
	// otherProtocol is any but TCP and UDP, which is what CICFlowMeter means by 0.
	otherProtocol = 0
	anyProtocol   = 255
)

func isICMP(protocol uint8) bool { return protocol == dissect.ICMP || protocol == dissect.ICMPv6 }

// precisions are the smallest units to which a time can be written.
var precisions = [...]time.Duration{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, time.Second, time.Minute, 24 * time.Hour}

// A network is a prefix of the addresses of a dissect.Flow. Version 0 stands for any address.
type network struct {
	address       dissect.Addr
	version, bits uint8
}

func (n *network) isHost() bool { return n.version == 4 && n.bits == 32 || n.bits == 128 }

// half returns the values that the first or the second 64 bits of an address may have.
func (n *network) half(which int) interval {
	low := binary.BigEndian.Uint64(n.address[8*which:])
	return interval{low, low | math.MaxUint64>>max(0, int(n.bits)-64*which)}
}

type portRange struct{ low, high uint16 }

var anyPort = portRange{0, math.MaxUint16}

func (r portRange) isOne() bool { return r.low == r.high }

// The dimensions in which rows and sessions are compared, with the most selective first.
const (
	srcPortDimension = iota
	timeDimension
	dstPortDimension
	srcDimension
	dstDimension
	srcTailDimension
	dstTailDimension
	protocolDimension
	versionDimension
	dimensions
)

// An interval includes both of its bounds.
type interval struct{ low, high uint64 }

var everything = interval{0, math.MaxUint64}

func only(value uint64) interval { return interval{value, value} }

func (i interval) overlaps(other interval) bool { return i.low <= other.high && other.low <= i.high }

// during turns two times into unsigned numbers of the same order.
func during(start, end int64) interval { return interval{uint64(start) ^ 1<<63, uint64(end) ^ 1<<63} }

// noPort lies above all ports. It is added to the type of ICMP, so that no row for a port fits that.
const noPort = 1 << 16

func (r portRange) interval(offset uint64) interval {
	if r == anyPort {
		return everything
	}
	return interval{uint64(r.low) + offset, uint64(r.high) + offset}
}

// interval returns the values that a row accepts in a dimension.
func (c *conditions) interval(dimension int) interval {
	switch dimension {
	case srcPortDimension:
		if isICMP(c.protocol) {
			return c.srcPort.interval(noPort)
		}
		return c.srcPort.interval(0)
	case timeDimension:
		return during(c.start, c.end)
	case dstPortDimension:
		return c.dstPort.interval(0)
	case srcDimension:
		return c.src.half(0)
	case dstDimension:
		return c.dst.half(0)
	case srcTailDimension:
		return c.src.half(1)
	case dstTailDimension:
		return c.dst.half(1)
	case protocolDimension:
		if c.protocol != anyProtocol {
			return only(uint64(c.protocol))
		}
	case versionDimension:
		if version := c.src.version | c.dst.version; version != 0 {
			return only(uint64(version))
		}
	}
	return everything
}

func (c *conditions) fits(query *box) bool {
	for dimension, wanted := range query {
		if !c.interval(dimension).overlaps(wanted) {
			return false
		}
	}
	return true
}

// A box has an interval in each dimension.
type box [dimensions]interval

// queryOf returns the box of a flow at a time.
func queryOf(f *dissect.Flow, when int64) box {
	src, dst := network{f.Src, f.Version, 128}, network{f.Dst, f.Version, 128}
	offset := uint64(noPort)
	if f.Ports == dissect.RealPorts {
		offset = 0
	}
	return box{
		srcPortDimension: only(uint64(f.SrcPort) + offset), dstPortDimension: only(uint64(f.DstPort) + offset),
		srcDimension: src.half(0), srcTailDimension: src.half(1), dstDimension: dst.half(0), dstTailDimension: dst.half(1),
		timeDimension: during(when, when), protocolDimension: only(uint64(f.Protocol)), versionDimension: only(uint64(f.Version)),
	}
}

// nanoseconds returns the nanoseconds since 1970, or the nearest value to which a year can still be added.
func nanoseconds(t time.Time) int64 {
	const limit = math.MaxInt64 - 366*24*time.Hour
	return int64(min(max(t.Sub(time.Unix(0, 0)), -limit), limit))
}
