package group

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

var noSplitKind = register(Kind{
	Name:   "nosplit",
	Help:   "everything selected, in one file",
	traits: OneBucket,
	build: func(_ string, o Options) (rule, error) {
		return stateless(func(a assignment) {
			for _, i := range a.Selected {
				if l := &a.Layers[i]; o.Compat && l.Flow.Version == 0 {
					a.skip(i, whyNoSession(l))
				} else {
					setNumber(a.add(i), 0)
				}
			}
		}, noSplitNames{}), nil
	},
})

// Whole returns the group that puts every packet in one bucket.
func Whole() *Group {
	g, _ := noSplitKind.with("", Options{}) // cannot fail: there is no argument
	return g
}

// Sole returns the key of the group's only bucket, if it has only one.
func (g *Group) Sole() (key session.Key, ok bool) {
	setNumber(&key.Flow, 0)
	o := g.options
	hasOther := o.Compat && o.All
	return key, g.Has(OneBucket) && !hasOther && !o.extendsKeys()
}

const noSplitName = "NoSplit"

type noSplitNames struct{}

func (noSplitNames) appendName(dst []byte, _ *dissect.Flow) []byte {
	return append(dst, noSplitName...)
}

func (noSplitNames) parseName(name string) (flow dissect.Flow, ok bool) {
	setNumber(&flow, 0)
	return flow, name == noSplitName
}

func (noSplitNames) longest() int { return len(noSplitName) }
