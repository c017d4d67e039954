package job

import (
	"context"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/related"
)

// addRelated adds to the Selection the sessions that belong with a selected one.
func (p *pass) addRelated(ctx context.Context) (err error) {
	p.Selection, err = p.querySource.AddRelated(ctx, p.Selection)
	return err
}

// findParents adds a step to a reading of every packet, and returns what gives its result afterwards.
func (p *pass) findParents(ctx context.Context, o *split.Options) func() *related.Parents {
	tunnel := o.Tunnel
	if o.Innermost {
		tunnel = tunnel.Innermost()
	}
	finder := related.NewFinder(tunnel)
	o.Steps = slices.Insert(o.Steps, 0, split.Step(finder)) // before any pseudonyms, since payloads have real addresses
	return sync.OnceValue(func() *related.Parents {
		finder.Warn(ctx)
		return finder.Parents()
	})
}

// findFTP prepares to tell FTP's data connections in the last reading, if its rows need that.
func (p *pass) findFTP(ctx context.Context, needs report.Needs) (err error) {
	if needs&report.NeedsFTP != 0 {
		p.ftp, err = p.querySource.FindFTP(ctx, p.Selection, p.Limits.Decap)
	}
	return err
}

// addFTP adds any step that findFTP has left to the last reading. It returns the option Announced for the names of rows.
func (p *pass) addFTP(o *split.Options) func(dissect.Flow, names.App) names.App {
	switch {
	case p.ftp == nil:
		return nil
	case p.ftp.Finder == nil:
	case p.Limits.Key == nil:
		o.Steps = append(o.Steps, p.ftp.Finder)
	default: // payloads have real addresses
		o.Steps = slices.Insert(o.Steps, 0, split.Step(p.ftp.Finder))
	}
	if p.Limits.Key == nil {
		return p.ftp.App
	}
	pseudonymous := sync.OnceValue(func() *related.FTPSessions {
		pseudonyms := dissect.Pseudonymizer{Pseudonyms: p.Limits.Key.NewPseudonyms()}
		return p.ftp.Sessions().Map(pseudonyms.PseudonymizeFlow)
	})
	return func(flow dissect.Flow, byContent names.App) names.App { return pseudonymous().App(flow, byContent) }
}

// runStepsAround is runSteps on a source that another selection has narrowed.
func (p *pass) runStepsAround(ctx context.Context, around filter.Selection, asked split.Options) error {
	source, err := p.beginReading(ctx, around, false)
	if err != nil {
		return err
	}
	source.Selection = asked.Selection
	o := p.reading(source)
	o.Group, o.Steps, o.Innermost = asked.Group, asked.Steps, asked.Innermost
	return readEarlier(ctx, source, o)
}
