// Package group decides which buckets a packet belongs to, and what they are
// called.
//
// A group is one file here: a definition that registers itself, with a function
// that assigns packets and a naming for the keys that it makes. Names are a
// format, since users' scripts parse them, and no two keys share one.
//
// A Group does not change and may be shared. The state of a run is in the
// function that Assigner returns.
package group

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/session"
)

// Options adjust any group.
type Options struct {
	// All gives a bucket to the packets that would be unclassified.
	All bool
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

// A rule is what one group does.
type rule struct {
	// start returns the function that assigns the windows of one run.
	start func() func(sorter)
	names naming
	// ordered is set if that function remembers earlier windows.
	ordered bool
}

var kinds []*Kind

func register(kind Kind) *Kind {
	kinds = append(kinds, &kind)
	return &kind
}

// stateless makes the rule of a group that looks at each packet alone.
func stateless(assign func(sorter), names naming) rule {
	return rule{start: func() func(sorter) { return assign }, names: names}
}

// always makes the builder of a group that has no argument and no options.
func always(r rule) func(string, Options) (rule, error) {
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
	name, argument := strings.TrimSpace(text), ""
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

// Ordered reports whether the function from Assigner must see the windows in
// order, on one goroutine. If not, it may be called concurrently.
func (g *Group) Ordered() bool { return g.ordered || g.Has(ByRole) }

// Assigner returns the function that, for one run, fills the Entries and
// Unclassified of a window from its Selected packets.
func (g *Group) Assigner() func(*session.Batch) {
	if !g.Has(ByRole) {
		assign, _ := g.AssignerOn(nil)
		return assign
	}
	sessions := session.New(session.Options{Threads: 1})
	assign, _ := g.AssignerOn(sessions)
	bySession := Sessions().Assigner()
	return func(w *session.Batch) {
		bySession(w)
		sessions.Apply(w)
		assign(w)
	}
}

// AssignerOn is Assigner for windows that a tracker has marked by session, which
// a group that is ByRole needs. It also says whether the function needs them in order.
func (g *Group) AssignerOn(sessions *session.Tracker) (_ func(*session.Batch), ordered bool) {
	assign := g.start()
	return func(w *session.Batch) {
		w.Entries = slices.Grow(w.Entries[:0], maxBucketsForAPacket*len(w.Selected))
		w.Unclassified = [session.Reasons]uint64{}
		assign(sorter{w, g.options.All, sessions})
		if g.options.keysNetworks() {
			g.addNetworks(w)
		}
		for i := range w.Entries {
			entry := &w.Entries[i]
			entry.Hash = entry.Key.Hash()
		}
	}, g.ordered
}

func (g *Group) addNetworks(w *session.Batch) {
	for i := range w.Entries {
		entry := &w.Entries[i]
		if g.options.VLAN {
			entry.Key.VLAN = w.Layers[entry.Index].VLAN
		}
		if g.options.VNI {
			entry.Key.VNI = w.Layers[entry.Index].VNI
		}
		if g.options.Interface {
			entry.Key.Interface = w.Packets[entry.Index].Interface.Index
		}
	}
}
