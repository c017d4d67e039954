package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
)

// noClass is the value of y.npy for a row that has none of the classes of a Like.
const noClass = -1

// A Like is an earlier dataset whose classes a new one has, no more and no fewer.
type Like struct {
	Dir     string
	Classes []string
	Labels  LabelUse
	// Default takes the place of a label that Labels does not let count. It may be empty.
	Default string
}

// A LabelUse says how far the sessions' labels count.
type LabelUse uint8

const (
	// LabelsGiven were asked for. A session without one is left out, as in any dataset.
	LabelsGiven LabelUse = iota
	// LabelsInherited come from the same source as the earlier dataset's. One counts only
	// if it is a class, since a file's name may mean nothing. Every session has a row.
	LabelsInherited
	// LabelsNone do not count. Every session has a row.
	LabelsNone
)

func (l *Like) has(label string) bool {
	_, found := slices.BinarySearch(l.Classes, label)
	return found
}

// addClasses counts the classes that have no row too.
func (l *Like) addClasses(d *Description) {
	for _, class := range l.Classes {
		d.RowsByClass[class] += 0
		for _, rows := range d.RowsBySplit {
			rows[class] += 0
		}
	}
}

// labelIfKnown returns what becomes of a label that was not asked for.
func (b *Builder) labelIfKnown(label string) string {
	like := b.options.Like
	if like.Labels == LabelsNone || label == "" {
		return like.Default
	}
	label = text.Printable(label)
	if like.has(label) {
		return label
	}
	if like.Default == "" {
		b.unknown[label] = true
	}
	return like.Default
}

// dropUnknownClasses takes their class from the rows whose label the earlier dataset lacks, and warns of them.
func (b *Builder) dropUnknownClasses(ctx context.Context) {
	like := b.options.Like
	if like == nil {
		return
	}
	hasLabels := slices.ContainsFunc(b.labels, func(label string) bool { return label != "" })
	none := b.classOf("")
	isUnknown := make([]bool, len(b.labels))
	for class, label := range b.labels {
		if label != "" && !like.has(label) {
			isUnknown[class], b.unknown[label] = true, true
		}
	}
	for _, r := range b.kept {
		if isUnknown[r.class] {
			r.class = none
		}
	}
	// Where nothing has a label, the captures are simply unlabelled.
	if hasLabels && len(b.unknown) > 0 {
		notice.Warn(ctx, fmt.Sprintf("%s has no class for %s, so those rows have %d in y.npy", like.Dir, units.ListSome(slices.Sorted(maps.Keys(b.unknown))), noClass))
	}
}

// commonClasses returns the classes that a join must keep, or nil if it may number them
// anew. They are those of given, if that is set, or of a part that was made like another.
func commonClasses(given *Like, datasets []Stored) (*Like, error) {
	like, owner := given, ""
	if given != nil {
		owner = given.Dir
	}
	for _, s := range datasets {
		switch {
		case s.Like == "":
		case like == nil:
			like, owner = &Like{Dir: s.Like, Classes: s.Classes}, s.Dir
		case !slices.Equal(s.Classes, like.Classes):
			return nil, fmt.Errorf("%s and %s number their classes differently; make the second again with --like %[1]s", owner, s.Dir)
		}
	}
	if like == nil || given != nil {
		return like, nil
	}
	for _, s := range datasets {
		if i := slices.IndexFunc(s.Classes, func(class string) bool { return !like.has(class) }); i >= 0 {
			return nil, fmt.Errorf("%s has the class %s, which would change the class numbers that %s must keep; add --like %[3]s to give its rows no class",
				s.Dir, text.Printable(s.Classes[i]), owner)
		}
	}
	return like, nil
}

func commonLabelling(datasets []Stored) Labelling {
	first := datasets[0].Labelling
	if slices.ContainsFunc(datasets, func(s Stored) bool { return s.Labelling != first }) {
		return Labelling{}
	}
	return first
}
