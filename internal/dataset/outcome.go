package dataset

// An outcome is what becomes of a session: the split of its row, or why it has none.
type outcome uint8

const (
	unsplit outcome = iota
	train
	validation
	test
	unlabelled
	tooSmall
	allPadding
	repeated
	smallClass
	largeClass
	outcomeCount
)

func (o outcome) isKept() bool { return o < unlabelled }

// String returns the outcome as files spell it. Scripts depend on these names.
func (o outcome) String() string {
	return [outcomeCount]string{"", "train", "validation", "test", "unlabelled", "too_small", "empty", "repeated", "class_too_small", "class_too_large"}[o]
}

// explanation says in a message why sessions were left out.
func (o outcome) explanation() string {
	return [outcomeCount]string{
		unlabelled: "without a label", tooSmall: "under --min-packets or --min-bytes", allPadding: "empty", repeated: "repeated",
		smallClass: "in classes under --min-per-class", largeClass: "beyond --max-per-class",
	}[o]
}
