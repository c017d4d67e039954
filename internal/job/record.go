package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/ngfile"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/open"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/store"
)

// DefaultIdle is the silence after which a recorder forgets a session.
const DefaultIdle = 5 * time.Minute

// Record adds the job's inputs, merged, to the store at Output.Path. Without any,
// it only does what a recorder does at its start. Like Run, it returns an error only
// if it could not begin.
func (j *Job) Record(ctx context.Context, observer Observer, rotate, keep store.Limit) (deleted store.Deleted, err error) {
	ctx = notice.With(ctx, observer)
	r, t := &runner{Job: *j, observer: observer}, &task{group: group.Sessions()}
	if len(j.Input.Paths)+len(j.Input.Items) > 0 {
		if t.inputs, err = r.find(ctx); err != nil {
			return deleted, err
		}
	}
	if err := r.checkFeed(t); err != nil {
		return deleted, err
	}
	recorder, err := store.NewRecorder(ctx, j.Output.Path, store.Options{Rotate: rotate, Keep: keep, Archive: archive.Options{
		Level: j.Output.level(), NoSecondaryIndex: j.Output.NoSecondaryIndex, Threads: j.Tuning.Threads, Verify: j.Output.Verify,
	}})
	if err != nil {
		return deleted, err
	}
	observer.Begin(t.size())
	outcome := Outcome{Input: j.Output.Path, Output: j.Output.Path}
	var selecting *pipeline.Account
	if len(t.inputs) > 0 {
		p := &pass{runner: r, task: t, resources: files.Resources{Threads: j.Tuning.Threads}}
		feeding, stop := recorder.Watch(ctx)
		selecting = p.feed(feeding, recorder, &outcome)
		if stop(); ctx.Err() == nil && errors.Is(outcome.Err, context.Canceled) { // Close says why
			outcome.Err = nil
		}
	}
	result, err := recorder.Close()
	if outcome.Account = result.Account; selecting != nil {
		outcome.Account = *selecting
		outcome.Account.Written, outcome.Account.Unconfirmed = result.Written, selecting.Written+selecting.Unconfirmed-result.Written
	}
	outcome.Files, outcome.Err = result.Sealed, errors.Join(outcome.Err, err)
	observer.Done(outcome)
	return result.Deleted, nil
}

// checkFeed refuses an input that is missing or in the store, and a report that would replace a file of either.
func (r *runner) checkFeed(t *task) error {
	dir := r.Output.Path
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return &UsageError{fmt.Errorf("%s is a file; the store's directory comes first, and then the captures to add", dir)}
	}
	for _, in := range t.inputs {
		if in.HasPath() && in.info == nil { // a slip of the pen must not make a store, or prune one
			raw, err := in.Raw()
			if err != nil {
				return err
			}
			raw.Close()
		}
		if in.HasPath() && (isOfStore(resolved(in.path), dir) || in.Store() != nil && resolved(in.path) == resolved(dir)) {
			return &UsageError{fmt.Errorf("%s is in the store already; record it into another directory", in.path)}
		}
		for _, report := range r.Output.Reports {
			if info, err := os.Stat(report); err == nil && in.info != nil && fsys.SameFile(info, in.info) {
				return fmt.Errorf("%s is an input, so it cannot be an output too; choose another name", report)
			}
		}
	}
	for _, report := range r.Output.Reports {
		if isOfStore(report, dir) {
			return &UsageError{fmt.Errorf("%s belongs to the store, so it cannot be an output; choose another name", report)}
		}
	}
	return nil
}

// feed records the task. If options stand between the two, it returns their account.
func (p *pass) feed(ctx context.Context, recorder *store.Recorder, outcome *Outcome) (selecting *pipeline.Account) {
	outcome.Input = p.task.name()
	source, err := p.source(ctx)
	if err != nil {
		outcome.Output, outcome.Err = "", err
		return nil
	}
	o := p.recording(ctx, source)
	var origin archive.Origin
	if p.selectsAway() {
		origin |= archive.FromSelection
	}
	if o.Edited {
		origin |= archive.FromEdits
	}
	feed := store.Feed{Source: source, Live: p.task.size() < 0, Origin: func() archive.Origin { return origin | source.Origin() }, Progress: o.Progress}
	if len(o.Steps) == 0 && o.Selection.IsEmpty() {
		err = recorder.Record(ctx, feed)
	} else { // one run for all archives, since a session or a datagram may span them
		selected := pipeline.Select(ctx, source, o)
		feed.Source, feed.Progress = selected, nil
		err = errors.Join(recorder.Record(ctx, feed), selected.Close())
		selecting = new(selected.Account())
	}
	outcome.Unmasked, outcome.Findings, outcome.Err = p.warnOfUnmasked(ctx), source.Findings(), errors.Join(err, source.Close())
	return selecting
}

// recording sets up the pipeline for a capture without end: none of its steps remembers every session.
func (p *pass) recording(ctx context.Context, source *open.Capture) pipeline.Options {
	o, l := p.options(source), &p.Limits
	if o.FlushEvery > 0 {
		o.FlushEvery, o.FragmentWait = store.FlushEvery, store.FragmentWait
	}
	if l.FirstPackets > 0 || l.FirstBytes > 0 {
		o.Steps = append(o.Steps, &store.Starts{
			Packets: l.FirstPackets, Bytes: l.FirstBytes, SnapLength: l.SnapLength, Idle: cmp.Or(p.Buckets.Idle, DefaultIdle),
			Crowded: sync.OnceFunc(func() {
				notice.Warn(ctx, "over a million sessions are under way at once, so the quietest are forgotten before --idle, and more of them may be kept")
			}),
		})
	}
	p.addEdits(&o)
	// Which secrets and names are needed is known only from all the sessions that were ever kept.
	policy := ngfile.Policy{Secrets: ngfile.All, Names: ngfile.All}
	if hides := l.Mask != 0 || l.Key != nil || l.HeadersOnly; hides || p.selectsAway() {
		policy = ngfile.Policy{Secrets: ngfile.None, Names: ngfile.None, Altered: true}
	}
	switch p.Output.Secrets {
	case AllSecrets:
		policy.Secrets = ngfile.All
	case NoSecrets:
		policy.Secrets = ngfile.None
	}
	if policy != (ngfile.Policy{Secrets: ngfile.All, Names: ngfile.All}) {
		o.Steps = append(o.Steps, ngfile.NewTrim(policy, p.task.size() < 0, &ngfile.Sharing{Secrets: policy.Secrets}))
	}
	return o
}
