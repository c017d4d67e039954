package files

import "github.com/capsplit/capsplit/split/metadata"

// Options are what a Writer may be told beyond its Format and Resources.
type Options struct {
	// Sharing says which secrets each Pcapng file of a set gets, and hears what
	// could not be placed. Nil gives each file those that it needs.
	Sharing *metadata.Sharing
	// Spare, if set, lends the buffers, and limits the Writer to one lane.
	Spare *Spare
	// Wrote, if set, is told the path of each file that is created or added to, from several goroutines.
	Wrote func(path string)
}

func (o Options) withDefaults() Options {
	if o.Sharing == nil {
		o.Sharing = &metadata.Sharing{}
	}
	return o
}
