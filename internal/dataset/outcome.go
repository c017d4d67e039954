package dataset

// An outcome is what becomes of a session: the split of its row, or why it has none.
type outcome uint8

const (
	unsplit outcome = iota
	train
	validation
	test
	unlabelled
	conflicting
	tooSmall
	allPadding
	repeated
	smallClass
	largeClass
	leaking
	outcomeCount
)

func (o outcome) isKept() bool { return o < unlabelled }

// hasLine reports whether the session has a line in the scratch table, as all with a label do.
func (o outcome) hasLine() bool { return o != unlabelled && o != conflicting }

// String returns the outcome as files spell it. Scripts depend on these names.
func (o outcome) String() string {
	return [outcomeCount]string{
		train: "train", validation: "validation", test: "test", unlabelled: "unlabelled", tooSmall: "too_small", allPadding: "empty",
		repeated: "repeated", smallClass: "class_too_small", largeClass: "class_too_large", leaking: "leaking", conflicting: "conflicting",
	}[o]
}

// explanation says in a message why sessions were left out.
func (o outcome) explanation() string {
	return [outcomeCount]string{
		unlabelled: "without a label", tooSmall: "under --min-packets or --min-bytes", allPadding: "empty", repeated: "repeated",
		smallClass: "in classes under --min-per-class", largeClass: "beyond --max-per-class", leaking: "with a twin or a part in an earlier split",
		conflicting: "that equal rows label differently",
	}[o]
}
