package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// A labelling is the naming of a group that goes by a label of each session, such as its
// name or its protocol. That comes after the first packets, so an earlier pass must find it.
type labelling interface {
	naming
	// labelOf returns "" for a session that has no label.
	labelOf(*names.Names) string
	keyOfLabel(label string) dissect.Flow
}

// unlabelled makes the rule of such a group before WithLabels.
func unlabelled(l labelling) rule {
	return stateless(assignByLabel(func(*dissect.Flow) *dissect.Flow { return nil }), l)
}

// NeedsNames reports whether the group takes a label from each session's names.Names, and so works only after WithLabels.
func (g *Group) NeedsNames() bool {
	_, needs := g.names.(labelling)
	return needs
}

// LabelOf returns the label of a session, or "", in a group that NeedsNames.
func (g *Group) LabelOf(found *names.Names) string { return g.names.(labelling).labelOf(found) }

// KeyOfLabel returns the key of a label's bucket, in a group that NeedsNames.
func (g *Group) KeyOfLabel(label string) *dissect.Flow {
	return new(g.names.(labelling).keyOfLabel(label))
}

// WithLabels returns the group for one capture. Given a packet's flow, keyOf returns
// the KeyOfLabel of its session, or nil if it has no label. It is called concurrently.
func (g *Group) WithLabels(keyOf func(*dissect.Flow) *dissect.Flow) *Group {
	labelled := *g
	labelled.rule = stateless(assignByLabel(keyOf), g.names)
	return &labelled
}

func assignByLabel(keyOf func(*dissect.Flow) *dissect.Flow) func(assignment) {
	return func(a assignment) {
		for _, i := range a.Selected {
			if l := &a.Layers[i]; !l.Flow.IsSession() {
				a.skip(i, whyNoSession(l))
			} else if key := keyOf(&l.Flow); key != nil {
				*a.add(i) = *key
			} else if a.all { // otherwise the packet counts as filtered
				a.add(i)
			}
		}
	}
}
