package capsplit

import (
	"cmp"
	"fmt"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/text"
)

// takeAfter opens the dataset of --like, and takes from it the options that are not given.
// Those that are given stay, and checkLike finds any that contradict it.
func (m *datasetRun) takeAfter(d *DatasetOptions, o *Options) error {
	found, err := findDatasets([]string{d.Like})
	if err != nil {
		return err
	}
	if found[0].Shards > 1 && found[0].Like == "" {
		return fmt.Errorf("%s is in shards, each with classes of its own; join them with --join, and give that dataset to --like", d.Like)
	}
	m.like = &found[0]
	m.output.Like = &dataset.Like{Dir: d.Like, Classes: m.like.Classes}
	if d.Join {
		return nil
	}
	if m.like.Settings[dataset.MaskShowsLink] != "" {
		return fmt.Errorf("the rows of %s show the link layer, which --mask shortcuts now hides; make that dataset again, and train on it anew", d.Like)
	}
	if d.Model != "" && m.like.Model != "" && plainWord(d.Model) != m.like.Model {
		return &UsageError{m.contradiction("with --model "+text.Printable(m.like.Model), "with --model "+d.Model)}
	}
	d.takeLabels(m.like.Labelling, m.output.Like)
	if err := d.takeSettings(&m.like.Content, o); err != nil {
		return &UsageError{m.blameLike(err)}
	}
	return nil
}

func (d *DatasetOptions) takeSettings(earlier *dataset.Content, o *Options) error {
	d.Model = cmp.Or(d.Model, earlier.Model)
	recorded := earlier.AllSettings()
	if recorded["layer"] != "" { // a model's own offsets must not come back where they were set to 0
		recorded["offset"], recorded["header-bytes"] = cmp.Or(recorded["offset"], "0"), cmp.Or(recorded["header-bytes"], "0")
	}
	// Unlike the other options, --reuse is on unless something turns it off.
	d.NoReuse = d.NoReuse || !o.Reuse && recorded["reuse"] == ""
	delete(recorded, "reuse")
	for _, s := range append(o.sessionSettings(), d.contentSettings(o)...) {
		if value := recorded[s.name]; value != "" && s.value == "" {
			if err := s.set(value); err != nil {
				return flagged("--"+s.name, err)
			}
		}
	}
	return nil
}

// takeLabels labels as the earlier dataset did, unless --label is given. A truth file and
// its default label were about other captures, so they are never taken.
func (d *DatasetOptions) takeLabels(earlier dataset.Labelling, like *dataset.Like) {
	if d.Label != "" || len(d.Labels) > 0 {
		return
	}
	switch earlier.LabelSource {
	case "name":
		d.Label, d.DefaultLabel = earlier.LabelSource, cmp.Or(d.DefaultLabel, earlier.DefaultLabel)
		like.Labels = dataset.LabelsInherited
	case "folder", "file":
		d.Label = earlier.LabelSource
		like.Labels, like.Default = dataset.LabelsInherited, d.DefaultLabel
	default:
		like.Labels, like.Default = dataset.LabelsNone, d.DefaultLabel
	}
}

// checkLike refuses rows that differ from those of --like, if that is given.
func (m *datasetRun) checkLike(content dataset.Content) error {
	if m.like == nil {
		return nil
	}
	if earlier, now, differ := m.like.Difference(&content); differ {
		return m.contradiction(earlier, now)
	}
	return nil
}

func (m *datasetRun) contradiction(earlier, now string) error {
	return fmt.Errorf("%s was made %s, so rows like its own cannot be made %s; leave out that option, or --like", m.like.Dir, earlier, now)
}

// blameLike says of a mistake in the options that some of them come from --like.
func (m *datasetRun) blameLike(err error) error {
	if err == nil || m.like == nil {
		return err
	}
	return fmt.Errorf("with the options of %s (%s): %w", m.like.Dir, text.Printable(m.like.Options), err)
}

// noteLike counts the description of --like among the inputs, and tells what a user may not expect of it.
func (m *datasetRun) noteLike() {
	if m.like == nil {
		return
	}
	if found := m.job.Input.Found; found != nil {
		found(m.like.Path())
	}
	switch {
	case m.like.Settings == nil:
		m.Warning(m.like.Dir + " does not record how its sessions were cut; give the --idle, --reuse, --tunnel and other options that it was made with")
	case m.like.Settings["filter"] != "":
		m.Note(fmt.Sprintf("as in %s, only these packets are read: %s", m.like.Dir, text.Printable(m.like.Settings["filter"])))
	}
}
