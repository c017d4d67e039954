// Package bucket holds the values that the stages of a split pass to each other.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package bucket

import (
	"github.com/capsplit/capsplit/internal/bucket"
)

// A Key identifies a bucket. It has no padding and no pointers, and is always
// compared in full. The group that made a key turns it into a name.
type Key = bucket.Key

// An Entry puts one packet into one bucket.
type Entry = bucket.Entry

// A Window is a batch of packets on its way through the pipeline.
type Window = bucket.Window

// Reason says why a packet has no bucket.
type Reason = bucket.Reason

// A Shard is one of Count equal shares of the buckets. The zero Shard is all of them.
type Shard = bucket.Shard

// The reasons, and their number.
const (
	UnknownLink  = bucket.UnknownLink
	NotIP        = bucket.NotIP
	Malformed    = bucket.Malformed
	NotTCPOrUDP  = bucket.NotTCPOrUDP
	LoneFragment = bucket.LoneFragment
	NoMAC        = bucket.NoMAC
	NoBSSID      = bucket.NoBSSID
	NoVLAN       = bucket.NoVLAN
	NotTCP       = bucket.NotTCP
	Reasons      = bucket.Reasons
)
