package job

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// makeTasks makes the tasks, and checks all that can be checked before writing.
func (r *runner) makeTasks(ctx context.Context) (tasks []*task, err error) {
	r.noted = &sync.Map{}
	inputs, err := r.findInputs(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.numberOutputs(); err != nil {
		return nil, err
	}
	r.Input.Merge = r.Input.Merge || r.Output.isOneFile() || r.Output.Kind == ToSink
	if err := r.protect(inputs); err != nil {
		return nil, err
	}
	if r.Input.Merge {
		tasks = []*task{{inputs: inputs}}
	} else {
		tasks = make([]*task, len(inputs))
		for i := range inputs {
			tasks[i] = &task{inputs: inputs[i : i+1]}
		}
	}
	if uint64(len(tasks)) < r.Shard.Count || r.Input.Merge {
		r.bucketShard = r.Shard
	}
	if err := r.assignOutputs(ctx, tasks, inputs); err != nil {
		return tasks, err
	}
	tasks = r.tasksOfShard(tasks)
	return tasks, r.checkEarlierOutputs(ctx, tasks)
}

// numberOutputs puts the shard's number into the names of single files.
func (r *runner) numberOutputs() error {
	paths := []*string{&r.Output.Manifest}
	if r.Output.isOneFile() || r.Output.Kind == ToBundle {
		paths = append(paths, &r.Output.Path)
	}
	for _, path := range paths {
		if numbered := shardedName(*path, r.Shard); numbered != *path {
			if err := RefuseLink(numbered); err != nil {
				return err
			}
			*path = numbered
		}
	}
	return nil
}

// assignOutputs gives each task its group and its set of files.
func (r *runner) assignOutputs(ctx context.Context, tasks []*task, inputs []*input) (err error) {
	if t := tasks[0]; len(inputs) == 1 && !r.copiesStreams(t) {
		// Its default group may decide the names, and a stream can be opened only once.
		if t.opened, err = r.read(ctx, t, r.Selection); err != nil {
			return err
		}
		inputs[0].group = t.opened.Group
	}
	directories, owners, root := map[string]string{}, make(map[[2]string]*task, len(tasks)), commonRoot(inputs)
	for i, t := range tasks {
		first := t.inputs[0]
		if i > 0 && first.group == tasks[i-1].inputs[0].group {
			t.group = tasks[i-1].group
		} else if t.group, err = r.groupFor(first); err != nil {
			return err
		}
		var set *files.Set
		switch r.Output.Kind {
		case ToDirectory, ToArrays:
			if directories[first.argument] == "" {
				if directories[first.argument], err = r.directoryFor(first.argument, inputs); err != nil {
					return err
				}
			}
			t.set = r.setFor(t, directories[first.argument], root)
			set = t.set
		case ToBundle, ToPipe:
			if t.members, err = r.membersFor(t, root); err != nil {
				return err
			}
			set = t.members
		}
		if set == nil || r.Output.Kind == ToPipe {
			continue
		}
		start := [...]string{comparablePath(set.Path()), comparablePath(set.Prefix)}
		if other := owners[start]; other != nil {
			return r.collision(other, t, cmp.Or(set.Dir, r.Output.Path), set.Below)
		}
		owners[start] = t
	}
	return nil
}

func (r *runner) directoryFor(argument string, inputs []*input) (string, error) {
	if r.Output.Path != "" {
		return r.Output.Path, nil
	}
	dir := defaultDirectory(r.Limits.Redactor.Redact(baseName(argument)), inputs)
	return dir, RefuseLink(dir)
}

func (r *runner) membersFor(t *task, root string) (*files.Set, error) {
	set := r.setFor(t, "", root)
	kind, err := r.Output.bundleKind()
	set.Earlier, set.Format.Compression = files.Refuse, files.MemberCompression(kind, set.Format.Compression)
	if err == nil && r.Output.Kind == ToBundle {
		err = set.CheckNames()
	}
	return set, err
}

func (r *runner) collision(a, b *task, dir, below string) error {
	remedy := "use --keep-dirs to mirror their directories, or --merge to read them as one"
	switch {
	case absolute(a.inputs[0].path) == absolute(b.inputs[0].path):
		remedy = "name each input once"
	case r.Output.Prefix != "":
		remedy = "leave out --prefix, or " + remedy
	}
	return fmt.Errorf("%s and %s would write files of the same names in %s; %s", a.name(), b.name(), filepath.Join(dir, below), remedy)
}

// groupFor returns the group that the user named, or else the one that fits.
func (r *runner) groupFor(in *input) (*group.Group, error) {
	text, options := r.Buckets.Group, r.Buckets.Options
	switch {
	case r.Output.Format.Type == files.Stream:
		text = "flow"
		if r.Output.Type == Conversations {
			text = "session"
		}
	case r.Output.Kind == ToArchive || text == "" && (r.Output.Kind == ToFile || r.Output.Kind == ToSink):
		options.All = options.All || !options.Compat
		if !r.LooksAtBuckets() {
			text = "nosplit"
		}
	case text == "":
		text = in.group
	}
	g, err := group.Parse(cmp.Or(text, "session"), options)
	if err == nil {
		err = r.Buckets.suit(g)
	}
	if err != nil {
		return nil, fmt.Errorf("the default group of %s cannot be used: %w; name one with -s", in.path, err)
	}
	return g, nil
}

func (r *runner) setFor(t *task, dir, root string) *files.Set {
	first, o := t.inputs[0], &r.Output
	set := &files.Set{
		Dir: dir, Prefix: cmp.Or(o.Prefix, baseName(first.path)), Group: t.group,
		Format: o.Format, Subdirs: o.Subdirs, Shard: r.bucketShard, Earlier: o.Earlier, Live: t.size() < 0, Readers: r.InputFiles().Readers(),
	}
	if r.Input.Merge {
		set.Prefix = cmp.Or(o.Prefix, baseName(first.argument))
	} else if o.KeepDirs && first.path != Standard {
		set.Below = mirrored(root, first)
	}
	set.Prefix, set.Below = r.Limits.Redactor.Redact(set.Prefix), r.Limits.Redactor.Redact(set.Below)
	if o.Kind == ToArrays {
		set.Exact = []string{shardedName(set.Prefix+".npy", r.bucketShard), shardedName(set.Prefix+".csv", r.bucketShard)}
	}
	return set
}

// tasksOfShard returns this shard's tasks, if each shard takes whole inputs.
func (r *runner) tasksOfShard(tasks []*task) (own []*task) {
	if r.bucketShard == r.Shard {
		return tasks
	}
	for i, t := range tasks {
		if uint64(i)%r.Shard.Count == r.Shard.Index {
			own = append(own, t)
		}
	}
	return own
}

// checkEarlierOutputs checks that the tasks can write without harm to earlier outputs. Tasks that share a directory also share its marker.
func (r *runner) checkEarlierOutputs(ctx context.Context, tasks []*task) error {
	sets := make([]*files.Set, 0, len(tasks))
	var firsts []*task
	sharing := map[string][]*files.Set{}
	for _, t := range tasks {
		if t.set == nil {
			continue
		}
		sets, sharing[t.set.Dir] = append(sets, t.set), append(sharing[t.set.Dir], t.set)
		if len(sharing[t.set.Dir]) == 1 {
			firsts = append(firsts, t)
		}
	}
	for _, t := range firsts {
		if len(sharing[t.set.Dir]) == 1 {
			continue
		}
		batch := files.NewTree(sharing[t.set.Dir], absolute(t.inputs[0].argument), r.Shard)
		r.batches = append(r.batches, batch)
		if batch.Unfinished() {
			r.noteUnfinished(t.set.Dir)
		}
	}
	return files.Preflight(ctx, sets, r.InputFiles())
}
