package job

import (
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// tracking is what a task knows of its sessions and buckets. A plain split has no tracker.
type tracking struct {
	// sessions numbers the sessions and knows their roles, if buckets cannot.
	sessions *session.Tracker
	// buckets cuts, limits and numbers the task's buckets.
	buckets *session.Tracker
	// numbersSessions says that one of them must see every packet of the capture.
	numbersSessions bool
	// tooSmall counts the buckets that were left out for their size.
	tooSmall uint64
}

// track makes the trackers that the job's options need, and that rows need if they are wanted.
func (p *pass) track(rows bool) (t tracking) {
	g, format := p.task.group, p.Output.Format
	ofSessions := session.Options{Threads: p.resources.Threads, Cuts: p.Buckets.Cuts}
	ofBuckets := ofSessions
	ofBuckets.Shard = p.bucketShard
	ofBuckets.SnapLength = p.Limits.SnapLength
	ofBuckets.First.Packets = p.Limits.FirstPackets
	// Outputs that are plain bytes cut them themselves, at the exact length.
	if p.Output.Kind != ToArrays && format.MostBytes == 0 {
		ofBuckets.First.Bytes = p.Limits.FirstBytes
	}
	switch {
	case g.IsSessions():
		ofBuckets.IDs = rows
	case rows || g.Has(group.ByRole):
		ofSessions.IDs = rows
		if g.IsChannels() {
			ofBuckets.Cuts = session.Cuts{}
		} else if !g.Has(group.OneDirection) {
			ofSessions.Cuts = session.Cuts{}
		}
		t.sessions = session.New(ofSessions)
		ofBuckets.Sessions = t.sessions
		ofBuckets.Roles = !p.bucketsAreSessions()
	}
	t.numbersSessions = rows
	hasLimits := p.Buckets.HasParts() || ofBuckets.First != session.Size{} || p.Limits.measuresBuckets() || p.whereTestsBuckets()
	if rows || hasLimits || format.MostBytes > 0 || format.Type == files.Stream {
		t.buckets = session.New(ofBuckets)
	}
	return t
}

// bucketsAreSessions reports whether a bucket is one session with both its directions, or a part of one.
func (p *pass) bucketsAreSessions() bool {
	return p.task.group.Has(group.Conversation) && !p.task.group.Has(group.OneDirection)
}

// reading returns the pipeline's options for selecting a source's packets.
func (p *pass) reading(source *open.Capture) split.Options {
	o := split.Options{
		Selection: source.Selection, Asked: p.asked, Tunnel: p.Buckets.Tunnel,
		Threads: p.resources.Threads, Serial: p.Tuning.Serial, Progress: p.progress(),
	}
	o.Selection.Shallow = p.Output.Format.Compat
	if p.coverage != nil {
		o.Times = p.coverage.add
	}
	if p.task.size() < 0 && !p.copiesStreams(p.task) {
		o.FlushEvery = p.Tuning.Flush
	}
	return o
}

// options adds to those of reading the steps that decide which packets go to which buckets.
func (p *pass) options(source *open.Capture) split.Options {
	t, o := p.tracking, p.reading(source)
	o.Group, o.Buckets = p.task.group, t.buckets
	if t.sessions != nil {
		o.Group = group.Sessions()
	}
	p.addRewrites(&o)
	if t.sessions != nil {
		o.Steps = append(o.Steps, t.sessions, split.Regroup(p.task.group, t.sessions))
	}
	if p.Output.Format.Type == files.Stream {
		o.Steps = append(o.Steps, edit.TCPOnly{})
	}
	if t.buckets != nil {
		o.Steps = append(o.Steps, t.buckets)
	} else if p.bucketShard.Count > 0 {
		o.Steps = append(o.Steps, split.Independent{Step: p.bucketShard})
	}
	return o
}

// progress returns what tells the observer how one run of the pipeline advances.
func (r *runner) progress() func(split.Account) {
	var before split.Account
	return func(now split.Account) {
		r.observer.Advance(now.Bytes-before.Bytes, now.Read-before.Read)
		before = now
	}
}
