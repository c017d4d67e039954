package capsplit

import (
	"context"
)

// Split writes a file for each bucket, by default each TCP or UDP session, into
// a directory. If dir is empty, it is the input's name less its extension.
// Several inputs are split one by one, unless Options.Merge is set.
func (in Input) Split(ctx context.Context, dir string, o Options) (*Summary, error) {
	return in.write(ctx, opSplit, dir, &o)
}

// Write writes the selected packets of all inputs to one file, which it replaces.
// The name's extensions choose the format, as in "dns.pcapng.gz".
func (in Input) Write(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, opWrite, path, &o)
}

// Store writes the selected packets of all inputs to one compressed, indexed archive.
func (in Input) Store(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, opStore, path, &o)
}

// Bundle puts the files that Split would write into one zip or tar, as the path's
// extension says. The path "-" gets a tar.
func (in Input) Bundle(ctx context.Context, path string, o Options) (*Summary, error) {
	return in.write(ctx, opBundle, path, &o)
}

// Pipe sends each bucket's file to Options.Stdout, after its length as a
// little-endian uint64.
func (in Input) Pipe(ctx context.Context, o Options) (*Summary, error) {
	return in.write(ctx, opPipe, "", &o)
}

func (in Input) write(ctx context.Context, op operation, path string, o *Options) (*Summary, error) {
	j, err := in.job(op, path, o)
	if err != nil {
		return nil, err
	}
	return newRun(j, o).write(ctx)
}
