package workload

import (
	"bytes"
	"net/netip"
	"time"

	"github.com/google/gopacket/layers"
)

// Content is what the output files hold.
type Content int

// The kinds of content.
const (
	Packets  Content = iota // captures
	Payloads                // each bucket's payloads, joined
	Streams                 // the same for TCP alone; the input must have no retransmissions
	Rows                    // a NumPy array of Payloads, each cut or padded to Rule.Cut bytes
)

// Rule says what the right output of a job is.
type Rule struct {
	// Group is a value of capsplit's -s. Under one that is not known here,
	// each packet must be written once, to any file.
	Group   string
	Address netip.Addr // if valid, only packets with this address are wanted
	Port    uint16     // if not 0, only packets with this port are wanted
	Content Content
	Cut     int  // if not 0, frames or rows are this long at most
	Skip    int  // leading bytes of each frame that the job may change
	Subset  bool // the job keeps only some packets, by a rule that is not modelled here

	Text         string        // if not empty, only packets with this in their payload are wanted
	Since, Until int64         // if not 0, only packets of these seconds are wanted
	AtLeast      bool          // packets that are not selected may be there too
	Shift        time.Duration // added to each time
	Repeats      time.Duration // a packet may be left out if it repeats one of this long before
	Holes        int64         // in a damaged input; each may cost the packet beside it
}

// key identifies a bucket.
type key struct {
	ends     [2]netip.AddrPort
	protocol layers.IPProtocol
	mac      [6]byte
}

// placement is where a packet belongs.
type placement struct {
	buckets     [2]key
	known       int // how many of buckets are set
	least, most int // copies in a right output
}

// place returns where a packet belongs, after the rule's selection.
func (r Rule) place(h *headers, second int64) placement {
	p := r.group(h)
	filtered := r.Address.IsValid() || r.Port != 0 || r.Text != ""
	switch {
	case r.Until != 0 && (second < r.Since || second >= r.Until):
		return placement{}
	case filtered && (h.opaque || r.AtLeast && !r.selects(h)):
		return placement{most: p.most}
	case filtered && !r.selects(h):
		return placement{}
	case r.Subset:
		return placement{most: p.most}
	}
	return p
}

func (r Rule) selects(h *headers) bool {
	address := !r.Address.IsValid() || h.addresses[0] == r.Address || h.addresses[1] == r.Address
	return address && (r.Port == 0 || h.ports[0] == r.Port || h.ports[1] == r.Port) && bytes.Contains(h.payload, []byte(r.Text))
}

// group returns a packet's buckets. A tool may keep or leave out a packet that has none.
func (r Rule) group(h *headers) placement {
	source, destination := netip.AddrPortFrom(h.addresses[0], h.ports[0]), netip.AddrPortFrom(h.addresses[1], h.ports[1])
	switch r.Group {
	case "session":
		return inBucket(h.hasPorts(), key{ends: ordered(source, destination), protocol: h.protocol})
	case "flow":
		return inBucket(h.hasPorts(), key{ends: [2]netip.AddrPort{source, destination}, protocol: h.protocol})
	case "hostpair":
		return inBucket(h.hasIP(), key{ends: ordered(withoutPort(source), withoutPort(destination))})
	case "host":
		return inBuckets(h.hasIP(), key{ends: [2]netip.AddrPort{withoutPort(source)}}, key{ends: [2]netip.AddrPort{withoutPort(destination)}})
	case "mac":
		return inBuckets(h.macs[0] != nil, macKey(h.macs[0]), macKey(h.macs[1]))
	case "bssid":
		return inBucket(h.bssid != nil, macKey(h.bssid))
	}
	return placement{least: 1, most: 1}
}

func inBucket(classified bool, bucket key) placement {
	if !classified {
		return placement{most: 1}
	}
	return placement{buckets: [2]key{bucket}, known: 1, least: 1, most: 1}
}

func inBuckets(classified bool, a, b key) placement {
	switch {
	case !classified:
		return placement{most: 2}
	case a == b:
		return inBucket(true, a)
	}
	return placement{buckets: [2]key{a, b}, known: 2, least: 2, most: 2}
}

func ordered(a, b netip.AddrPort) [2]netip.AddrPort {
	if a.Compare(b) > 0 {
		a, b = b, a
	}
	return [2]netip.AddrPort{a, b}
}

func withoutPort(end netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(end.Addr(), 0) }

func macKey(address []byte) (k key) {
	copy(k.mac[:], address)
	return k
}

func isZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
