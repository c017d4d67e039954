package job

import (
	"context"
	"fmt"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// nameBuckets reads the task for each session's label, such as its first name, if the group goes by that.
func (p *pass) nameBuckets(ctx context.Context) error {
	g := p.task.group
	if !g.NeedsNames() {
		return nil
	}
	var pseudonyms *dissect.Pseudonymizer
	if p.Limits.Key != nil {
		pseudonyms = &dissect.Pseudonymizer{Pseudonyms: p.Limits.Key.NewPseudonyms()}
	}
	// A bucket's key has the type of a flow. It is nil for a session that gets no bucket.
	keyOfLabel := map[string]*dissect.Flow{"": nil}
	keyOfSession := map[dissect.Flow]*dissect.Flow{}
	var unlabelled uint64
	err := p.querySource.ReadNames(ctx, p.Selection, names.Keep{First: g.ShowsNames()}, p.Limits.Decap, func(flow dissect.Flow, found *names.Names) {
		label := g.LabelOf(found)
		if label == "" && flow.IsSession() {
			unlabelled++
		}
		key, known := keyOfLabel[label]
		if !known {
			key = g.KeyOfLabel(label)
			keyOfLabel[label] = key
		}
		if key == nil {
			return
		}
		if pseudonyms != nil { // packets have theirs by the time that they are grouped
			pseudonyms.PseudonymizeFlow(&flow)
		}
		keyOfSession[flow.Session()] = key
	})
	if err != nil {
		return err
	}
	if unlabelled > 0 && !p.Buckets.Options.All {
		lacking := "a known protocol"
		if g.ShowsNames() {
			lacking = "a name"
		}
		notice.Note(ctx, fmt.Sprintf("-s %s leaves out %s of %s without %s; --all puts those in Other", g.Name(), units.Counted(unlabelled, "session"), p.task.name(), lacking))
	}
	p.task.group = g.WithLabels(func(flow *dissect.Flow) *dissect.Flow { return keyOfSession[flow.Session()] })
	return nil
}
