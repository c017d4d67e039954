// Package filter chooses the packets that a run keeps.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package filter

import (
	"github.com/capsplit/capsplit/internal/filter"
)

// An Expression is a filter in tcpdump's language, made by SetExpression. It
// does not change.
type Expression = filter.Expression

// A Need is a tree of conditions. Its field Kind says which one of Parts,
// Network, Ports and Protocol applies.
type Need = filter.Need

// A Matcher applies a Selection to the windows of one run.
type Matcher = filter.Matcher

// A Selection keeps the packets that match every field that is set. Of a list,
// any one element must match. The zero Selection keeps everything.
type Selection = filter.Selection

// A PortRange holds the ports from its field First to its field Last, inclusive.
type PortRange = filter.PortRange

// A PacketRange includes both of its ends. They count from 0, like
// pcapio.Batch.Number, so each is Wireshark's frame number less one.
type PacketRange = filter.PacketRange

// The kinds of Need.
const (
	Anything   = filter.Anything
	AllOf      = filter.AllOf
	AnyOf      = filter.AnyOf
	InNetwork  = filter.InNetwork
	InPorts    = filter.InPorts
	IsProtocol = filter.IsProtocol
)
