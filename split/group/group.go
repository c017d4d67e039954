// Package group decides which buckets a packet belongs to, and what they are called.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package group

import (
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/session"
)

// Options adjust any group.
type Options = group.Options

// A Group is a way to sort packets into buckets.
type Group = group.Group

// A Kind is a group before it has been given its argument.
type Kind = group.Kind

// Kinds lists the groups by name.
func Kinds() []Kind {
	return slices.DeleteFunc(group.Kinds(), func(kind Kind) bool { return kind.Name == "name" })
}

// Parse reads a group as the command line spells it: "session", "seconds=60"
// or "seconds 60", in any letter case.
func Parse(text string, o Options) (*Group, error) {
	g, err := group.Parse(text, o)
	if err == nil && group.NeedsNames(g) {
		return nil, errors.New("the group name reads a capture twice; use package github.com/capsplit/capsplit")
	}
	return g, err
}

// IsName reports whether some group could give a bucket this name.
func IsName(name string) bool {
	return group.IsName(name)
}

// SenderIsClient reports whether the sender of a session's first packet is the
// client. A TCP handshake settles it. Without one, a sender is the server if
// its port is of a lower class than the receiver's: system ports are below 1024,
// and clients draw theirs from 32768 up.
func SenderIsClient(l *dissect.Layers) bool {
	return session.SenderIsClient(l)
}

// Sessions returns the session group with Options.All, in which every packet
// has exactly one bucket. Its buckets are the sessions that an index lists.
func Sessions() *Group {
	return group.Sessions()
}
