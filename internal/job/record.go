package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/intake"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/metadata"
)

// defaultRecordingIdle is the silence after which a recorder forgets a session.
const defaultRecordingIdle = 5 * time.Minute

// maxRecordedSessions bounds the memory of a recorder's session tracker.
const maxRecordedSessions = 1 << 20

// Recording says how to record.
type Recording struct {
	Rotate, Keep store.Limit
	// Selection is a hash of the options that leave packets out, or 0 if there are none.
	Selection uint64
}

// Recorded is what a recording did, besides what its Outcome says.
type Recorded struct {
	Deleted store.Deleted
	// Stored counts the packets that the store had already. They are among the filtered.
	Stored uint64
}

// Record adds the job's inputs, merged, to the store at Output.Path. Without any,
// it only finishes what an earlier recorder left, and prunes. Like Run, it returns an
// error only if it could not begin.
func (j *Job) Record(ctx context.Context, observer Observer, how Recording) (Recorded, error) {
	ctx = notice.With(ctx, observer)
	r := j.newRunner(observer)
	t, err := r.findFeed(ctx)
	if err != nil {
		return Recorded{}, err
	}
	recorder, err := store.NewRecorder(ctx, j.Output.Path, store.Options{Rotate: how.Rotate, Keep: how.Keep, Archive: archive.Options{
		Level: j.Output.archiveLevel(), NoSecondaryIndex: j.Output.NoSecondaryIndex, Threads: j.Tuning.Threads, Verify: j.Output.Verify, Inputs: j.InputFiles(),
	}})
	if err != nil {
		return Recorded{}, err
	}
	observer.Begin(t.size())
	outcome := Outcome{Input: j.Output.Path, Output: j.Output.Path}
	if len(t.inputs) > 0 {
		outcome.Input = t.name()
	}
	feeding, stop := recorder.Watch(ctx)
	stored := r.takeIn(feeding, t, recorder, how.Selection, &outcome)
	stop()
	faults := Faults(outcome.Err)
	if ctx.Err() == nil { // Close says why the feeding was cancelled
		faults = slices.DeleteFunc(faults, func(err error) bool { return errors.Is(err, context.Canceled) })
	}
	result, err := recorder.Close()
	account := &outcome.Account
	account.Unconfirmed += account.Written - result.Written
	account.Written = result.Written
	if account.Read == 0 && len(faults) > 0 {
		outcome.Output = ""
	}
	outcome.Files = result.Sealed
	outcome.Err = errors.Join(append(faults, err)...)
	observer.Done(outcome)
	return Recorded{result.Deleted, stored}, nil
}

// findFeed returns the inputs to record, of which there may be none. It does not open
// the files of a directory, since the store may know most of them.
func (r *runner) findFeed(ctx context.Context) (*task, error) {
	inputs, _, err := r.candidates(ctx)
	if err != nil {
		return nil, err
	}
	t := &task{group: group.Sessions(), inputs: inputs}
	for _, in := range t.inputs {
		in.info = in.Info()
	}
	if r.Input.Reorder && t.size() < 0 && slices.ContainsFunc(t.inputs, func(in *input) bool { return !in.isStream() }) {
		return nil, &UsageError{errors.New("record cannot use --reorder on a stream and files together; add the files in a run of their own")}
	}
	return t, cmp.Or(r.shiftEach(t.inputs), r.checkFeed(t), r.protect(t.inputs))
}

// takeIn records what the store lacks of a task, and returns how many of its packets the store had already.
func (r *runner) takeIn(ctx context.Context, t *task, recorder *store.Recorder, selection uint64, outcome *Outcome) (stored uint64) {
	inputs := make([]*intake.Input, len(t.inputs))
	for i, in := range t.inputs {
		inputs[i] = &intake.Input{Input: in.Input, Listed: in.inDirectory()}
	}
	taking := intake.New(r.Output.Path, inputs, recorder, intake.Options{Options: r.openOptions(), Selection: selection, Skipped: r.observer.Skipped})
	for round := range taking.Rounds(ctx) {
		p := &pass{runner: r, task: t, resources: files.Resources{Threads: r.Tuning.Threads}}
		err := p.recordRound(ctx, round, recorder, outcome)
		outcome.Err = errors.Join(outcome.Err, round.End(ctx, Faults(err)))
	}
	outcome.Account = outcome.Account.Plus(split.Account{Read: taking.Unread, Filtered: taking.Unread})
	outcome.Err = errors.Join(append(taking.Faults, outcome.Err)...)
	return taking.Stored
}

// checkFeed refuses an input that is missing or in the store, and a report that would replace a file of the store.
func (r *runner) checkFeed(t *task) error {
	dir := r.Output.Path
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return &UsageError{fmt.Errorf("%s is a file; the store's directory comes first, and then the captures to add", dir)}
	}
	for _, in := range t.inputs {
		if in.HasPath() && in.info == nil && !in.inDirectory() { // a mistyped name must not create a store, or prune one
			raw, err := in.Raw()
			if err != nil {
				return err
			}
			raw.Close()
		}
		if in.HasPath() && (isOfStore(resolved(in.path), dir) || in.Store() != nil && resolved(in.path) == resolved(dir)) {
			return &UsageError{fmt.Errorf("%s is in the store already; record it into another directory", in.path)}
		}
	}
	for _, report := range r.ReportPaths() {
		if isOfStore(report, dir) {
			return &UsageError{fmt.Errorf("%s belongs to the store, so it cannot be an output; choose another name", report)}
		}
	}
	return nil
}

// recordRound records a round, and adds what it did to the outcome.
func (p *pass) recordRound(ctx context.Context, round *intake.Round, recorder *store.Recorder, outcome *Outcome) error {
	policy := p.recordingPolicy()
	o := p.recordingOptions(ctx, policy)
	selects := len(o.Steps) > 0 || !o.Selection.IsEmpty() || round.NeedsStep()
	source, err := round.Open(ctx, selects, policy.Secrets == metadata.Needed)
	if err != nil {
		return err
	}
	var origin archive.Origin
	if p.selectsAway() {
		origin |= archive.FromSelection
	}
	if o.Edited {
		origin |= archive.FromEdits
	}
	feed := store.Feed{Source: source, Live: p.task.size() < 0, Origin: func() archive.Origin { return origin | source.Origin() }, Progress: o.Progress}
	if round.HasFiles() {
		feed.Storing = round.Storing
		o.Steps = append(o.Steps, round)
	}
	var account split.Account
	if selects { // one run for all archives, since a session or a datagram may span them
		selected := split.Select(ctx, source, o)
		feed.Source = selected
		feed.Progress = nil // the selecting run reports it
		_, err = recorder.Record(ctx, feed)
		err = errors.Join(err, selected.Close())
		account = selected.Account()
	} else {
		account, err = recorder.Record(ctx, feed)
	}
	outcome.Account = outcome.Account.Plus(account)
	outcome.Findings = outcome.Findings.Plus(source.Findings())
	outcome.Unmasked += p.reportEdits(ctx)
	return errors.Join(err, source.Close())
}

// recordingOptions sets up the pipeline for a capture without end: none of its steps remembers every session.
func (p *pass) recordingOptions(ctx context.Context, policy metadata.Policy) split.Options {
	if p.Limits.FirstPackets > 0 || p.Limits.FirstBytes > 0 {
		p.Buckets.Idle = cmp.Or(p.Buckets.Idle, defaultRecordingIdle)
	}
	p.tracking = p.track(false)
	if tracker := p.tracking.buckets; tracker != nil {
		tracker.ForgetIdle(maxRecordedSessions, sync.OnceFunc(func() {
			notice.Warn(ctx, "over a million sessions are under way at once, so the quietest are forgotten before --idle, and more of them may be kept")
		}))
	}
	o := p.options(&open.Capture{Selection: p.Selection})
	if o.FlushEvery > 0 {
		o.FlushEvery, o.FragmentWait = store.FlushEvery, store.FragmentWait
	}
	p.addEdits(&o)
	if policy != (metadata.Policy{Secrets: metadata.All, Names: metadata.All}) {
		o.Steps = append(o.Steps, metadata.NewRecordingTrim(policy, p.task.size() < 0))
	}
	return o
}

// recordingPolicy returns which metadata to store. It is as for one output file, except
// that no name records are kept where only the needed ones would be: a recording
// may never end, so it could not be sure to find them all.
func (p *pass) recordingPolicy() metadata.Policy {
	policy := p.policy()
	if policy.Names == metadata.All {
		policy.Altered = false // what is stored of a file must not depend on the other files of the run
	}
	if policy.Names == metadata.Needed {
		policy.Names = metadata.None
	}
	return policy
}
