package capsplit

import "slices"

// An Input names what to read: captures, archives or both. Making one opens
// nothing. Each method opens what it needs, and closes it before it returns.
type Input struct {
	paths []string
}

// Files names captures, archives and directories of them. The path "-" is
// standard input.
func Files(paths ...string) Input { return Input{paths: slices.Clone(paths)} }
