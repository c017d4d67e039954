// Package step holds the stages that cut sessions, drop entries or edit packets.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package step

import (
	"github.com/capsplit/capsplit/internal/step"
)

// TCPOnly counts the packets of other protocols as unclassified, for outputs
// that have nothing to make of them. A packet must have at most one entry.
type TCPOnly = step.TCPOnly
