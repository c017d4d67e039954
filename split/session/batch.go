package session

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file holds the values that the stages of a split pass to each
// other: a Batch of packets, and the Key of the bucket that each one goes to.
//
// A stage may change a window only while the pipeline has lent it to that stage
// alone. Sinks share a window, so they only read it, and they keep nothing that
// points into it after Write returns.

// A Key identifies a bucket. It has no padding and no pointers, and is always
// compared in full. The group that made a key turns it into a name.
type Key struct {
	_ [0]uint64 // aligns it for Hash
	// Flow is the conversation. A group that has none keeps its address or
	// number in Flow.Src.
	Flow dissect.Flow
	// VLAN, VNI and Interface keep equal addresses on different networks apart.
	// They are 0 unless the group was asked to use them.
	VLAN           [2]uint16
	VNI, Interface uint32
	// Generation counts the earlier sessions that had the same key.
	Generation uint32
}

// An Entry puts one packet into one bucket.
type Entry struct {
	Key Key
	// Hash is Key.Hash().
	Hash uint32
	// Index is the packet's place in the window's Packets and Layers.
	Index uint32
}

// A Batch is a batch of packets on its way through the pipeline.
type Batch struct {
	pcapio.Batch
	// Layers has an element for each packet, but only those of the selected
	// packets mean anything.
	Layers []dissect.Layers
	// Selected lists, in order, the indexes of the packets that passed the
	// selection.
	Selected []uint32
	// Entries is in capture order. A packet may have none, one, or two that
	// are adjacent.
	Entries []Entry
	// Unclassified counts the selected packets that have no bucket.
	Unclassified [Reasons]uint64

	attached []attachment
}

// Reason says why a packet has no bucket.
type Reason uint8

// The reasons, and their number.
const (
	UnknownLink Reason = iota
	NotIP
	Malformed
	NotTCPOrUDP
	LoneFragment
	NoMAC
	NoBSSID
	NoVLAN
	NotTCP
	Reasons
)

// String returns the reason as reports spell it. Scripts depend on these names.
func (r Reason) String() string {
	return [Reasons]string{
		UnknownLink:  "unknown_link_type",
		NotIP:        "not_ip",
		Malformed:    "cut_or_malformed_header",
		NotTCPOrUDP:  "not_tcp_or_udp",
		LoneFragment: "no_first_fragment",
		NoMAC:        "no_mac_address",
		NoBSSID:      "no_bssid",
		NotTCP:       "not_tcp",
		NoVLAN:       "no_vlan_tag",
	}[r]
}
