// Package group decides which buckets a packet belongs to, and what they are called.
//
// Each group is one file, such as vlan.go. It registers a [Kind] with a function that
// assigns packets to keys, and a naming for those keys. Bucket names are a stable
// format, since users' scripts parse them, and no two keys share one.
//
// A [Group] does not change and may be shared. The state of a run is in the function
// that [Group.Assigner] returns.
//
// This package serves the rest of capsplit, and its API is not promised to last.
package group

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Options adjust any group.
type Options struct {
	// All gives a bucket to the packets that would be unclassified.
	All bool
	// OfSessions keeps each bucket within one session. Packets without ports then have
	// a bucket only under All, and those without IP have none.
	OfSessions bool
	// Compat leaves frames without IP out of the groups where SplitCap does.
	Compat bool
	// Pcapng makes a group that limits the size of files count them as pcapng.
	Pcapng bool
	// VLAN, VNI and Interface become part of every key.
	VLAN, VNI, Interface bool
}

// A Group is a way to sort packets into buckets.
type Group struct {
	text    string
	options Options
	kind    *Kind
	rule
}

// A Kind is a group before it has been given its argument.
type Kind struct {
	Name string
	// Argument names the value that the group needs, if it needs one.
	Argument string
	Help     string

	traits Traits
	build  func(argument string, o Options) (rule, error)
}

// A rule is how a group, with its argument and options, assigns packets and names
// buckets.
type rule struct {
	// start returns the function that assigns the batches of one run.
	start func() func(assignment)
	names naming
	// ordered is set if that function remembers earlier batches.
	ordered bool
}

var kinds []*Kind

func register(kind Kind) *Kind {
	kinds = append(kinds, &kind)
	return &kind
}

// stateless makes the rule of a group that looks at each packet alone.
func stateless(assign func(assignment), names naming) rule {
	return rule{start: func() func(assignment) { return assign }, names: names}
}

// fixedRule makes the build function of a group that has no argument and ignores the
// options.
func fixedRule(r rule) func(string, Options) (rule, error) {
	return func(string, Options) (rule, error) { return r, nil }
}

// Kinds lists the groups by name.
func Kinds() []Kind {
	list := make([]Kind, len(kinds))
	for i, kind := range kinds {
		list[i] = *kind
	}
	slices.SortFunc(list, func(a, b Kind) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// Parse reads a group as the command line spells it: "session", "seconds=60"
// or "seconds 60", in any letter case.
func Parse(text string, o Options) (*Group, error) {
	name := strings.TrimSpace(text)
	argument := ""
	if at := strings.IndexAny(name, "= "); at >= 0 {
		name, argument = name[:at], strings.TrimLeft(name[at:], "= ")
	}
	var known []string
	for _, kind := range kinds {
		if strings.EqualFold(name, kind.Name) {
			return kind.with(argument, o)
		}
		known = append(known, kind.Name)
	}
	slices.Sort(known)
	return nil, fmt.Errorf("there is no group %q; use one of %s", name, strings.Join(known, ", "))
}

func (k *Kind) with(argument string, o Options) (*Group, error) {
	text := k.Name
	switch {
	case k.Argument == "" && argument != "":
		return nil, fmt.Errorf("the group %s takes no value, but got %q", k.Name, argument)
	case k.Argument != "" && argument == "":
		return nil, fmt.Errorf("the group %s needs a value: %s %s", k.Name, k.Name, k.Argument)
	case argument != "":
		text += "=" + argument
	}
	r, err := k.build(argument, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", k.Name, err)
	}
	return &Group{text: text, options: o, kind: k, rule: r}, nil
}

// String returns the group as Parse reads it.
func (g *Group) String() string { return g.text }

// Name returns the group's name without its value.
func (g *Group) Name() string { return g.kind.Name }

// Traits are what other parts need to know about a kind of group.
type Traits uint8

// The traits.
const (
	// Conversation says that a bucket is one session, or one direction of one.
	Conversation Traits = 1 << iota
	// OneDirection says that a bucket is one direction of a session.
	OneDirection
	// Slices says that a bucket is a consecutive part of the capture, whatever its addresses.
	Slices
	// Scattered says that a bucket's packets have nothing in common but a hash.
	Scattered
	// CountsPackets says that a bucket follows from a packet's number in the capture.
	CountsPackets
	// ByRole says that a bucket follows from who a session's client is.
	ByRole
	// OneBucket says that all packets go to the same bucket.
	OneBucket
)

// Has reports whether a group has any of some traits.
func (g *Group) Has(traits Traits) bool { return g.kind.traits&traits != 0 }

// IgnoresHeaders reports whether a packet's bucket can be found without dissecting it.
func (g *Group) IgnoresHeaders() bool {
	return g.Has(Slices|OneBucket) && !g.options.Compat && !g.options.VLAN && !g.options.VNI
}

// IsSessions reports whether the group's keys are those by which sessions are numbered.
func (g *Group) IsSessions() bool { return g.kind == sessionKind && !g.options.extendsKeys() }

// Family returns a word that is equal for any two groups that may make the same bucket
// name.
func (g *Group) Family() string {
	if g.Has(Conversation) {
		return sessionKind.Name
	}
	return g.Name()
}

// extendsKeys reports whether the VLAN, the VNI or the interface is a part of every key.
func (o *Options) extendsKeys() bool { return o.VLAN || o.VNI || o.Interface }
