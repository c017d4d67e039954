package capsplit

import (
	"context"

	"github.com/capsplit/capsplit/internal/job"
)

// Split writes a file for each bucket, by default each TCP or UDP session, into
// a directory. If dir is empty, it is the input's name less its extension.
// Several inputs are split one by one, unless Options.Merge is set.
func (in Input) Split(ctx context.Context, dir string, o Options) (*Summary, error) {
	return in.write(ctx, operation{"-o", packetKinds + "secrets format naming earlier report", job.ToDirectory}, dir, &o)
}

// Write writes the selected packets of all inputs to one file, which it replaces.
// The name's extensions choose the format, as in "dns.pcapng.gz".
func (in Input) Write(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, operation{"-w", packetKinds + "secrets format earlier report", job.ToFile}, path, &o)
}

// Store writes the selected packets of all inputs to one compressed, indexed archive.
func (in Input) Store(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, operation{"--archive", packetKinds + "secrets archive report Compress Delete", job.ToArchive}, path, &o)
}

// Bundle puts the files that Split would write into one zip or tar, as the path's
// extension says. The path "-" gets a tar.
func (in Input) Bundle(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, operation{"--bundle", packetKinds + "secrets format naming report Delete", job.ToBundle}, path, &o)
}

// Pipe sends each bucket's file to Options.Stdout, after its length as a
// little-endian uint64.
func (in Input) Pipe(ctx context.Context, o Options) (*Summary, error) {
	return in.write(ctx, operation{"--pipe", packetKinds + "secrets format report", job.ToPipe}, "", &o)
}

func (in Input) write(ctx context.Context, op operation, path string, o *Options) (*Summary, error) {
	j, err := in.job(op, path, o)
	if err != nil {
		return nil, err
	}
	return newRun(j, o).write(ctx)
}
