package job

import (
	"context"
	"fmt"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// nameBuckets reads the task for each session's first name, if the group goes by that.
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
	keyOfName := map[string]*dissect.Flow{"": nil}
	keyOfSession := map[dissect.Flow]*dissect.Flow{}
	var nameless uint64
	err := p.querySource.FirstNames(ctx, p.Selection, func(flow dissect.Flow, name string) {
		if name == "" && flow.IsSession() {
			nameless++
		}
		key, known := keyOfName[name]
		if !known {
			key = g.KeyOfName(name)
			keyOfName[name] = key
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
	if nameless > 0 && !p.Buckets.Options.All {
		notice.Note(ctx, fmt.Sprintf("-s name leaves out %s of %s without a name; --all puts those in Other", units.Counted(nameless, "session"), p.task.name()))
	}
	p.task.group = g.WithNames(func(flow *dissect.Flow) *dissect.Flow { return keyOfSession[flow.Session()] })
	return nil
}
